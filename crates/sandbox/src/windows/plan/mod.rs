//! Plans the walls for Windows.

mod checks;
mod describe;
pub(super) mod entries;
pub(super) mod filters;
mod openings;
#[cfg(test)]
pub(super) mod tests;
pub(super) mod token;
mod variables;

use pinfold_paths::PathUri;
use pinfold_policy::{Network, Policy, WindowsLevel};

pub use self::describe::UNLOGGED_ON_WINDOWS;
pub(crate) use self::describe::{ELEVATED_LIMITS, RESTRICTED_TOKEN_LIMITS};
use self::entries::Edit;
use self::token::Token;
use super::host::{Setup, WindowsHost};
use super::identity::{Account, Opening, Sid};
use crate::{Backend, Options, Plan, Refusal};

const RUN_SETUP: &str = "Run `pinfold sandbox setup`";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WindowsPlan {
    pub(super) token: Token,
    /// What the access lists must hold first. Folders come before their contents.
    pub(super) edits: Vec<Edit>,
    /// The missing folders that get entries, each with whether to take it back if it stays empty.
    pub(super) folders: Vec<(PathUri, bool)>,
    pub(super) private_desktop: bool,
    pub(super) private_tmp: bool,
    /// The one port that every command of the offline account can reach.
    pub(super) proxy_port: Option<u16>,
    /// The SSH agent's pipe, if it is granted.
    pub(super) ssh_agent: Option<String>,
}

impl WindowsPlan {
    pub fn backend(&self) -> Backend {
        if self.token.logon.is_some() { Backend::Elevated } else { Backend::RestrictedToken }
    }
}

/// The account that the elevated level logs on as.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
pub struct Logon {
    pub account: Account,
    pub group: Sid,
    /// The ways through the filters that this command has, each with its group.
    pub openings: Vec<(Opening, Sid)>,
    /// Only the logon SID opens the user's own desktop.
    pub keeps_session: bool,
}

pub fn plan(policy: &Policy, host: &WindowsHost, options: &Options) -> Result<Plan, Refusal> {
    let managed = matches!(policy.network(), Network::Managed { .. });
    let (logon, proxy_port) = match level(options) {
        WindowsLevel::Disabled => return Ok(unenforced("`windows.sandbox` is `disabled`")),
        WindowsLevel::Auto if host.setup == Setup::Absent && !managed => {
            return Ok(unenforced("no Windows sandbox is set up"));
        }
        WindowsLevel::RestrictedToken if !managed => (None, None),
        _ => log_on(policy, host, options).map(|(logon, port)| (Some(logon), port))?,
    };
    checks::paths(policy, host)?;
    if logon.is_none() {
        checks::writes_only(policy)?;
    }
    checks::expressible(policy)?;
    if options.log_denials && !managed {
        let condition = format!("there would be nothing to log: {UNLOGGED_ON_WINDOWS}");
        return Err(Refusal::new(condition, "Drop `--log-denials`, or allow a host"));
    }

    let (edits, capabilities) = entries::plan(policy, host, logon.as_ref().map(|it| &it.group));
    Ok(Plan::Windows(Box::new(WindowsPlan {
        token: Token::new(host.user.clone(), logon, capabilities)?,
        edits,
        folders: policy
            .folders_to_make()
            .map(|(at, rule)| (at.clone(), rule.origin.is_user()))
            .collect(),
        private_desktop: options.windows.private_desktop,
        private_tmp: policy.needs_private_tmp(),
        proxy_port,
        ssh_agent: policy.grants().ssh_agent.then(|| checks::agent_pipe(host)).transpose()?,
    })))
}

/// The proxy's port, if a closed network can have it without a change of level.
pub fn port_for_proxy(host: &WindowsHost, options: &Options) -> Option<u16> {
    let Setup::Ready { proxy_port, .. } = host.setup else { return None };
    proxy_port.filter(|_| matches!(level(options), WindowsLevel::Auto | WindowsLevel::Elevated))
}

fn level(options: &Options) -> WindowsLevel {
    match options.backend {
        Some(Backend::Elevated) => WindowsLevel::Elevated,
        Some(_) => WindowsLevel::RestrictedToken,
        None => options.windows.level,
    }
}

fn unenforced(condition: &str) -> Plan {
    let way_out = format!(
        "{RUN_SETUP} and leave `windows.sandbox` at `auto`, or set it to `restricted-token` to \
         confine writes alone, or choose `--sandbox danger-full-access` to go without"
    );
    Plan::Unenforced(Refusal::new(condition, way_out))
}

fn log_on(
    policy: &Policy,
    host: &WindowsHost,
    options: &Options,
) -> Result<(Logon, Option<u16>), Refusal> {
    let managed = matches!(policy.network(), Network::Managed { .. });
    let (group, proxy_port) = match &host.setup {
        Setup::Ready { group, proxy_port } => (group.clone(), *proxy_port),
        Setup::Absent if managed => {
            let condition = "the managed network needs the elevated level, which is not set up";
            return Err(Refusal::new(condition, format!("{RUN_SETUP} with `--proxy-port PORT`")));
        }
        Setup::Absent => return Err(Refusal::new("the elevated level is not set up", RUN_SETUP)),
        Setup::Unfinished => {
            return Err(Refusal::new(
                "the elevated level's set-up or removal did not finish",
                format!("{RUN_SETUP} again, or `pinfold sandbox uninstall`"),
            ));
        }
        Setup::Unknown(cause) => return Err(Refusal::new(cause, "Restore it, or move it away")),
    };
    if managed && proxy_port.is_none() {
        return Err(Refusal::new(
            "the offline account's filters leave no port open for the proxy",
            format!("{RUN_SETUP} with `--proxy-port PORT`"),
        ));
    }
    let (account, openings, proxy_port) = match policy.network() {
        Network::Open => (Account::Online, Vec::new(), None),
        _ => (Account::Offline, openings::plan(policy, &host.openings)?, proxy_port),
    };
    let keeps_session = !options.windows.private_desktop;
    Ok((Logon { account, group, openings, keeps_session }, proxy_port))
}
