//! Every key, and what it sets. A later layer replaces a value or a list, and adds to a table.

mod codex;
mod environment;
mod mcp;
mod permissions;
mod providers;

use std::collections::BTreeMap;
use std::path::Path;

use pinfold_policy::{BuiltIn, WindowsLevel, WindowsSettings};

pub(crate) use self::environment::Environment;
pub(crate) use self::permissions::Permissions;
pub(crate) use self::providers::ProviderKeys;
use crate::document::Value;
use crate::field::{Field, Reference, Table, set};
use crate::login::Storage;
use crate::model::Search;
use crate::{ApprovalPolicy, Error, ModelSettings, values};

/// All the layers so far.
#[derive(Default)]
pub(crate) struct Config {
    pub selection: Option<Selection>,
    pub permissions: BTreeMap<String, Permissions>,
    pub workspace_write: WorkspaceWrite,
    pub environment: Environment,
    pub approval_policy: Option<ApprovalPolicy>,
    pub allow_login_shell: Option<bool>,
    pub shell_snapshot: Option<bool>,
    pub undo: Option<bool>,
    pub backend: Option<String>,
    pub windows: WindowsSettings,
    pub model: ModelSettings,
    pub tui: crate::TuiSettings,
    pub mcp: mcp::McpKeys,
    /// Which of the `[profiles]` to apply.
    pub profile: Option<Reference>,
}

/// The two ways to choose a permission profile. The higher layer's choice stands.
#[derive(Clone)]
pub(crate) enum Selection {
    Mode(BuiltIn),
    Named(Reference),
}

#[derive(Default)]
pub(crate) struct WorkspaceWrite {
    pub writable_roots: Vec<String>,
    pub network_access: bool,
    pub exclude_slash_tmp: bool,
    pub exclude_tmpdir: bool,
}

impl Config {
    /// Applies a whole document, or one of its `[profiles]`.
    pub fn apply(&mut self, layer: Field<'_>) -> Result<(), Error> {
        layer.read(&TOP_LEVEL, self)
    }
}

static TOP_LEVEL: Table<Config> = Table {
    keys: &[
        ("sandbox_mode", sandbox_mode),
        ("default_permissions", |c, f| set(&mut c.selection, f.reference().map(Selection::Named))),
        ("permissions", |c, f| permissions::read(&mut c.permissions, f)),
        ("sandbox_workspace_write", |c, f| f.read(&WORKSPACE_WRITE, &mut c.workspace_write)),
        ("shell_environment_policy", |c, f| f.read(&environment::KEYS, &mut c.environment)),
        ("sandbox_backend", |c, f| set(&mut c.backend, f.parse(values::non_empty))),
        ("windows", |c, f| f.read(&WINDOWS, &mut c.windows)),
        ("approval_policy", approval_policy),
        ("undo", |c, f| set(&mut c.undo, f.flag())),
        ("allow_login_shell", |c, f| set(&mut c.allow_login_shell, f.flag())),
        ("model", |c, f| set(&mut c.model.name, f.parse(values::non_empty))),
        ("model_provider", |c, f| set(&mut c.model.chosen, f.reference())),
        ("oss_provider", |c, f| set(&mut c.model.local, f.reference())),
        ("model_providers", |c, f| providers::read(&mut c.model.providers, f)),
        ("openai_base_url", openai_base_url),
        ("model_reasoning_effort", |c, f| set(&mut c.model.reasoning_effort, f.parse(effort))),
        ("model_context_window", |c, f| set(&mut c.model.context_window, f.parse(tokens))),
        ("model_max_output_tokens", |c, f| set(&mut c.model.max_output_tokens, f.parse(tokens))),
        ("model_auto_compact_token_limit", |c, f| {
            set(&mut c.model.auto_compact_token_limit, f.parse(tokens))
        }),
        ("cli_auth_credentials_store", |c, f| set(&mut c.model.storage, f.parse(storage))),
        ("mcp_servers", |c, f| c.mcp.read(f)),
        ("mcp_optional_startup_grace_ms", |c, f| c.mcp.read_grace(f)),
        ("profile", |c, f| set(&mut c.profile, f.reference())),
        ("profiles", check_profiles),
        ("tui", |c, f| crate::tui::read(&mut c.tui, f)),
        ("history", |c, f| f.read(&crate::tui::HISTORY, &mut c.tui)),
        ("web_search", |c, f| set(&mut c.model.search.mode, f.parse(search))),
        ("tools", codex::tools),
        ("features", codex::features),
        ("hooks", codex::hooks),
    ],
    ignored: codex::TOP_LEVEL,
};

static WORKSPACE_WRITE: Table<WorkspaceWrite> = Table {
    keys: &[
        ("writable_roots", writable_roots),
        ("network_access", |w, f| set(&mut w.network_access, f.flag())),
        ("exclude_slash_tmp", |w, f| set(&mut w.exclude_slash_tmp, f.flag())),
        ("exclude_tmpdir_env_var", |w, f| set(&mut w.exclude_tmpdir, f.flag())),
    ],
    ignored: &[],
};

static WINDOWS: Table<WindowsSettings> = Table {
    keys: &[
        ("sandbox", |w, f| set(&mut w.level, f.parse(windows_level))),
        ("sandbox_private_desktop", |w, f| set(&mut w.private_desktop, f.flag())),
    ],
    ignored: &[],
};

/// `unelevated` is Codex CLI's name for the restricted token.
fn windows_level(text: &str) -> Result<WindowsLevel, String> {
    use WindowsLevel::{Auto, Disabled, Elevated, RestrictedToken};
    let text = if text == "unelevated" { "restricted-token" } else { text };
    let restricted = ("restricted-token", RestrictedToken);
    values::choice(
        text,
        &[("auto", Auto), ("disabled", Disabled), restricted, ("elevated", Elevated)],
    )
}

/// Beside `default_permissions` it yields, as in Codex CLI.
fn sandbox_mode(config: &mut Config, field: Field<'_>) -> Result<(), Error> {
    let mode = field.parse(values::sandbox_mode)?;
    if field.has_sibling("default_permissions") {
        return field.ignore();
    }
    config.selection = Some(Selection::Mode(mode));
    Ok(())
}

fn approval_policy(config: &mut Config, field: Field<'_>) -> Result<(), Error> {
    if let Value::Table(_) = field.value() {
        return field.refuse("use untrusted, on-request or never");
    }
    set(&mut config.approval_policy, field.parse(values::approval_policy))
}

fn openai_base_url(config: &mut Config, field: Field<'_>) -> Result<(), Error> {
    let openai = config.model.providers.entry("openai".to_owned()).or_default();
    set(&mut openai.base_url, field.parse(values::base_url))
}

fn effort(text: &str) -> Result<String, String> {
    let levels =
        ["none", "minimal", "low", "medium", "high", "xhigh", "max", "ultra", "persistent"];
    values::choice(text, &levels.map(|level| (level, level))).map(str::to_owned)
}

fn tokens(text: &str) -> Result<u64, String> {
    values::positive(text).map(u64::from)
}

fn search(text: &str) -> Result<Search, String> {
    use Search::{Cached, Disabled, Live};
    values::choice(text, &[("disabled", Disabled), ("cached", Cached), ("live", Live)])
}

fn storage(text: &str) -> Result<Storage, String> {
    use Storage::{Auto, File, Keyring};
    values::choice(text, &[("auto", Auto), ("keyring", Keyring), ("file", File)])
}

/// Finds a mistake in a profile when it is written, not on the day when it is first chosen.
fn check_profiles(_: &mut Config, field: Field<'_>) -> Result<(), Error> {
    for profile in field.entries()? {
        if let Some(nested) = profile.child("profile").or_else(|| profile.child("profiles")) {
            return Err(nested.error("a profile cannot choose or hold another one"));
        }
        Config::default().apply(profile)?;
    }
    Ok(())
}

/// A relative path starts at the file's own folder, as in Codex CLI.
fn writable_roots(table: &mut WorkspaceWrite, field: Field<'_>) -> Result<(), Error> {
    let place = |text: &str| {
        let path = values::path(text)?;
        match field.folder().filter(|_| !values::is_anchored(&path)) {
            Some(folder) => text_of(&folder.join(path)),
            None => Ok(path),
        }
    };
    set(&mut table.writable_roots, field.list(place))
}

fn text_of(path: &Path) -> Result<String, String> {
    let problem = "this file's folder has a name that is not UTF-8; give an absolute path";
    Ok(path.to_str().ok_or(problem)?.to_owned())
}
