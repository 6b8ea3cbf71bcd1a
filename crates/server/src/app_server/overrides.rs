//! A client's settings for a thread, as flags. The config crate checks them like any others.

use std::path::PathBuf;

use pinfold_agent::{Launch, StartError};
use pinfold_policy::{BuiltIn, Network, Profile};
use serde::Deserialize;
use serde_json::{Map, Value, json};

const POLICY_KEY: &str = "sandbox_workspace_write";

#[derive(Default, Deserialize, PartialEq)]
#[serde(rename_all = "camelCase")]
pub(super) struct Overrides {
    pub cwd: Option<PathBuf>,
    model: Option<String>,
    model_provider: Option<String>,
    effort: Option<String>,
    approval_policy: Option<String>,
    approvals_reviewer: Option<String>,
    sandbox: Option<String>,
    sandbox_policy: Option<SandboxPolicy>,
    /// A permission profile's name.
    permissions: Option<String>,
    environments: Option<Vec<Value>>,
    config: Option<Map<String, Value>>,
}

#[derive(Deserialize, PartialEq)]
#[serde(tag = "type", rename_all = "camelCase")]
enum SandboxPolicy {
    DangerFullAccess,
    /// The client says that pinfold already runs inside a sandbox.
    ExternalSandbox,
    ReadOnly(Openings),
    WorkspaceWrite(Openings),
}

#[derive(Default, Deserialize, PartialEq)]
#[serde(default, rename_all = "camelCase")]
struct Openings {
    network_access: bool,
    writable_roots: Vec<String>,
    exclude_slash_tmp: bool,
    exclude_tmpdir_env_var: bool,
}

/// How a loaded thread was asked to work.
#[derive(Clone)]
pub(super) struct Wishes {
    pub launch: Launch,
    /// Whether the client shows questions to a person. One that expects a model to review them
    /// accepts whatever it is sent, so it is sent none.
    pub has_user: bool,
    /// Whether the server's own flags open the network.
    network_by_flag: bool,
    /// The `-c` setting that the last `sandboxPolicy` became.
    policy_setting: Option<String>,
}

impl Wishes {
    pub fn new(launch: Launch) -> Self {
        let network_by_flag = launch.flags.allow_network;
        Self { launch, has_user: true, network_by_flag, policy_setting: None }
    }
}

impl Overrides {
    pub fn apply(self, wishes: &mut Wishes) -> Result<(), StartError> {
        let refuse = |why: &str| Err(StartError::Usage(why.to_owned()));
        if self.environments.is_some_and(|all| all.is_empty()) {
            return refuse("every thread of pinfold's has its workspace; leave out `environments`");
        }
        if self.permissions.is_some() && (self.sandbox.is_some() || self.sandbox_policy.is_some()) {
            return refuse("give `permissions` or a sandbox, not both");
        }
        if let Some(reviewer) = self.approvals_reviewer {
            wishes.has_user = reviewer == "user";
        }
        let flags = &mut wishes.launch.flags;
        flags.cd = self.cwd.or(flags.cd.take());
        flags.model = self.model.or(flags.model.take());
        flags.ask_for_approval = self.approval_policy.or(flags.ask_for_approval.take());

        // What an earlier `sandboxPolicy` opened closes with any new choice.
        if self.permissions.is_some() || self.sandbox.is_some() || self.sandbox_policy.is_some() {
            flags.allow_network = wishes.network_by_flag;
            let earlier = wishes.policy_setting.take();
            flags.config.retain(|setting| Some(setting) != earlier.as_ref());
        }
        if self.permissions.is_some() {
            (flags.sandbox, flags.permission_profile) = (None, self.permissions);
        }

        let mut keys = Vec::from_iter(self.config.unwrap_or_default());
        keys.extend(self.model_provider.map(|it| ("model_provider".into(), it.into())));
        keys.extend(self.effort.map(|it| ("model_reasoning_effort".into(), it.into())));
        let mode = self.sandbox_policy.map(|policy| {
            let (mode, openings) = match policy {
                SandboxPolicy::ReadOnly(openings) => ("read-only", openings),
                SandboxPolicy::WorkspaceWrite(openings) => ("workspace-write", openings),
                SandboxPolicy::DangerFullAccess | SandboxPolicy::ExternalSandbox => {
                    ("danger-full-access", Openings::default())
                }
            };
            flags.allow_network = openings.network_access;
            let table = json!({
                "network_access": openings.network_access,
                "writable_roots": openings.writable_roots,
                "exclude_slash_tmp": openings.exclude_slash_tmp,
                "exclude_tmpdir_env_var": openings.exclude_tmpdir_env_var,
            });
            wishes.policy_setting = Some(setting(POLICY_KEY, &table));
            keys.push((POLICY_KEY.into(), table));
            mode.to_owned()
        });
        if let Some(mode) = mode.or(self.sandbox) {
            (flags.sandbox, flags.permission_profile) = (Some(mode), None);
        }
        for (key, value) in keys.into_iter().filter(|(_, value)| !value.is_null()) {
            let setting = setting(&key, &value);
            // Clients repeat their settings with every turn.
            flags.config.retain(|earlier| *earlier != setting);
            flags.config.push(setting);
        }
        Ok(())
    }
}

fn setting(key: &str, value: &Value) -> String {
    format!("{key}={}", toml(value))
}

/// JSON's strings, numbers and booleans are TOML's too.
fn toml(value: &Value) -> String {
    match value {
        Value::Array(values) => format!("[{}]", Vec::from_iter(values.iter().map(toml)).join(",")),
        Value::Object(fields) => {
            let given = fields.iter().filter(|(_, value)| !value.is_null());
            let pairs = given.map(|(key, value)| format!("{}={}", json!(key), toml(value)));
            format!("{{{}}}", Vec::from_iter(pairs).join(","))
        }
        other => other.to_string(),
    }
}

/// The nearest of the protocol's policies, which never claims more walls than stand.
pub(super) fn sandbox_policy(profile: &Profile, place: &pinfold_agent::Description) -> Value {
    let network_access = place.network != Network::Off;
    if place.backend.is_none() {
        return json!({ "type": "dangerFullAccess" });
    }
    let only_reads = matches!(profile.base, Some(BuiltIn::ReadOnly | BuiltIn::NoWrites) | None);
    if only_reads && *profile == profile.without_writes() {
        return json!({ "type": "readOnly", "networkAccess": network_access });
    }
    let roots: Value = place.writable_roots.iter().map(ToString::to_string).collect();
    json!({ "type": "workspaceWrite", "networkAccess": network_access, "writableRoots": roots })
}
