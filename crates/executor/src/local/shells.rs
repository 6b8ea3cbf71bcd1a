//! Finding shells on this machine.

use std::ffi::{OsStr, OsString};

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Policy, Site};
use pinfold_shell::Shell;

use crate::{Error, Result};

pub(super) fn detect(policy: &Policy, site: &Site) -> Result<Shell> {
    let users_shell = site.variable("SHELL").and_then(OsStr::to_str);
    let look_up = |name: &str| look_up(name, policy.workspace(), policy, site);
    pinfold_shell::detect(site.platform, users_shell, look_up).ok_or_else(|| {
        let advice =
            "put one on PATH, and let the profile read it (\":minimal\" covers the system's)";
        Error::Failed(format!("found no shell that commands may run; {advice}"))
    })
}

/// A program and its arguments, behind a shell that runs the user's profile first.
pub fn after_profile(command: &[OsString], policy: &Policy, site: &Site) -> Result<Vec<OsString>> {
    let shell = detect(policy, site)?;
    let (Some(arguments), Ok(program)) = (shell.login_arguments(), shell.program.to_native())
    else {
        return Err(Error::Failed(format!("{} cannot hand over to a program", shell.name())));
    };
    let path = policy.variables().iter().find(|(name, _)| name == "PATH");
    let mut words = vec![program.into()];
    words.extend(arguments.map(OsString::from));
    words.push(path.map(|(_, value)| value.clone()).unwrap_or_default());
    words.extend_from_slice(command);
    Ok(words)
}

/// The shell that a command asked for, by name or by a path from `folder`.
pub(super) fn named(name: &str, folder: &PathUri, policy: &Policy, site: &Site) -> Result<Shell> {
    let program = look_up(name, folder, policy, site).ok_or_else(|| {
        Error::Failed(format!(
            "cannot find the shell {name:?}; name another, or none for the default"
        ))
    })?;
    Ok(Shell { program })
}

/// Searches the launch `PATH`, since the profile may pass none on, for a program that it can read.
fn look_up(name: &str, folder: &PathUri, policy: &Policy, site: &Site) -> Option<PathUri> {
    let readable = |path: &PathUri| {
        let real = path.to_native().and_then(|path| PathUri::from_native(&path.canonicalize()?));
        real.is_ok_and(|real| policy.access(&real) != Access::Deny)
    };
    let found = which::which_in_all(name, site.variable("PATH"), folder.to_native().ok()?).ok()?;
    found.filter_map(|path| PathUri::from_native(&path).ok()).find(readable)
}
