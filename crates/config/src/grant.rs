//! A grant in the words of its flag, as a model asks for it or a denial names it.

use pinfold_policy::Grant;

use crate::error::{printable, quoted};
use crate::values;

const LONGEST_GRANT: usize = 4096;

/// Reads one flag with its value, such as `--write /data`. A path stays as it was spelt, since it
/// may be another machine's.
pub fn parse_grant(text: &str) -> Result<Grant, String> {
    let fail = |problem: &str| printable(format_args!("{} is no grant: {problem}", quoted(text)));
    if text.len() > LONGEST_GRANT {
        return Err(fail("it is too long"));
    }
    let (flag, value) = text.trim().split_once([' ', '=']).unwrap_or((text.trim(), ""));
    let value = match value.trim() {
        value if value.starts_with(['\'', '"']) => match shlex::split(value).as_deref() {
            Some([word]) => word.clone(),
            _ => return Err(fail("give one value")),
        },
        value if value.contains(" --") => return Err(fail("give one flag at a time")),
        value => value.to_owned(),
    };
    let path = || values::non_empty(value.strip_suffix("/**").unwrap_or(&value));
    let grant = match (flag, value.as_str()) {
        ("--write", _) => path().map(Grant::Write),
        ("--read", _) => path().map(Grant::Read),
        ("--allow-unix-socket", _) => path().map(Grant::UnixSocket),
        ("--allow-host", "*") | ("--allow-network", "") => Ok(Grant::Network),
        ("--allow-host", host) => values::host_pattern(&host.replace("**.", "*.")).map(Grant::Host),
        ("--publish", port) => values::port(port).map(Grant::Publish),
        ("--env", name) => values::variable_name(name).map(Grant::Variable),
        ("--credential", both) => {
            values::credential(both).map(|(variable, host)| Grant::Credential { variable, host })
        }
        ("--allow-git", "") => Ok(Grant::Git),
        ("--allow-ssh-agent", "") => Ok(Grant::SshAgent),
        ("--allow-local-binding", "") => Ok(Grant::LocalBinding),
        ("--allow-gpu", "") => Ok(Grant::Gpu),
        _ => Err("use a flag such as `--write PATH`, `--read PATH` or `--allow-host HOST`".into()),
    };
    grant.map_err(|problem| fail(&problem))
}
