//! Refuses what tokens and access lists cannot express.

use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Access, Network, Policy};

use crate::Refusal;
use crate::windows::host::WindowsHost;

/// Refuses the paths that must not, or cannot, get entries.
pub(super) fn paths(policy: &Policy, host: &WindowsHost) -> Result<(), Refusal> {
    if policy.workspace().convention() != Convention::Windows {
        let condition = format!("{} is not a Windows path", policy.workspace());
        return Err(Refusal::new(condition, "Name a folder on this machine"));
    }
    let roots = policy.writable_roots();
    // A share's server sees neither restricting SIDs nor local accounts, and a device has no list.
    let restricted = policy.rules().filter(|(_, rule)| rule.access == Access::Deny);
    let mut enforced = roots.iter().chain(restricted.map(|(path, _)| path));
    if let Some(path) = enforced.find(|path| !is_on_a_drive(path)) {
        return Err(Refusal::new(
            format!("{path} is not on a local drive, so this machine cannot enforce a rule on it"),
            "Work on a local drive",
        ));
    }
    let home = host.home.as_ref().map(|home| &home.path);
    let too_wide =
        |root: &&PathUri| root.parent().is_none() || home.is_some_and(|it| root.contains(it));
    if let Some(root) = roots.iter().find(too_wide) {
        return Err(Refusal::new(
            format!(
                "making {root} writable would change the access lists of a whole drive or \
                 profile, and OpenSSH rejects a key whose list names anybody else"
            ),
            "Work in a folder below it",
        ));
    }
    if let Some(state) = &host.state_folder
        && let Some(root) = roots.iter().find(|root| root.contains(state) || state.contains(root))
    {
        return Err(Refusal::new(
            format!(
                "a command that writes {root} could alter the sandbox's own records in {state}"
            ),
            "Grant a narrower folder",
        ));
    }
    Ok(())
}

fn is_on_a_drive(path: &PathUri) -> bool {
    path.to_string().as_bytes().get(1) == Some(&b':')
}

/// The restricted token keeps the user's own reads and network.
pub(super) fn writes_only(policy: &Policy) -> Result<(), Refusal> {
    let hidden = policy.rules().find(|(_, rule)| rule.access == Access::Deny);
    let is_carve_out = |path: &PathUri| {
        policy.access(path) == Access::Read && policy.access_around(path) == Access::Write
    };
    let reopened = policy.boundaries().find_map(|(path, rule)| {
        let above = path.ancestors().find(is_carve_out).filter(|_| rule.access == Access::Write)?;
        Some(format!("make {path} writable under the read-only {above}"))
    });
    let unmet = if policy.fallback() == Access::Deny {
        "limit reads to the listed folders".to_owned()
    } else if let Some((path, rule)) = hidden {
        format!("hide {path} ({})", rule.origin)
    } else if let Some(glob) = policy.globs().first() {
        format!("hide what matches {:?}", glob.pattern)
    } else if let Some(reopened) = reopened {
        reopened
    } else if *policy.network() != Network::Open {
        "close the network".to_owned()
    } else {
        return Ok(());
    };
    Err(Refusal::new(
        format!("the restricted token cannot {unmet}"),
        "Run `pinfold sandbox setup` and use the elevated level, or choose the profile \
         `:writes-only` or `:no-writes` without that rule",
    ))
}

pub(super) fn expressible(policy: &Policy) -> Result<(), Refusal> {
    let grants = policy.grants();
    if grants.git {
        return Err(Refusal::new(
            "an access list cannot keep `--allow-git` from creating hooks and config files, since \
             it cannot deny one new name in a folder and allow another",
            "Run git outside the sandbox, or approve the command when the agent asks",
        ));
    }
    if let Some((path, rule)) = policy.reserved_names().next() {
        return Err(Refusal::new(
            format!(
                "an access list cannot hold the {} rule on {path}, which does not exist",
                rule.access
            ),
            "Create it first, or put the rule on a folder that exists",
        ));
    }
    if let Some(glob) = policy.reserving_globs().next() {
        return Err(Refusal::new(
            format!("an access list cannot deny the future names that match {:?}", glob.pattern),
            "Deny the files by name, or use `--sandbox read-only`",
        ));
    }
    if !grants.unix_sockets.is_empty() {
        let reason = "its server makes the socket anew at each start, without the sandbox's entry";
        return Err(Refusal::of_flag("Windows", "--allow-unix-socket", reason));
    }
    Ok(())
}

/// Git Bash's agent listens on a socket of Cygwin's own kind, which is a port on loopback.
pub(super) fn agent_pipe(host: &WindowsHost) -> Result<String, Refusal> {
    const PIPES: &str = r"\\.\pipe\";
    let Some(named) = &host.ssh_agent else { return Ok(format!("{PIPES}openssh-ssh-agent")) };
    let pipe = named.replace('/', r"\");
    match pipe.get(..PIPES.len()).is_some_and(|start| start.eq_ignore_ascii_case(PIPES)) {
        true => Ok(pipe),
        false => Err(Refusal::new(
            format!("--allow-ssh-agent leads only to a named pipe, and SSH_AUTH_SOCK is {named:?}"),
            "Unset it, to use the agent of Windows' own OpenSSH",
        )),
    }
}
