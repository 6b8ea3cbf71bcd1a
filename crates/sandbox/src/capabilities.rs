//! What each backend can do, and how well that is known. The manual's matrix is made from this.

use std::fmt;

use serde::Serialize;

use self::Evidence::{Compiled, Fixture, Run, Wine};
use self::Support::{Conditional as If, Native, NotProvided as No};
use crate::Backend;

/// The strongest thing that stands behind a claim.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Evidence {
    Compiled,
    Fixture,
    Wine,
    Run,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Support {
    Native(Evidence),
    /// With its condition.
    Conditional(&'static str, Evidence),
    NotProvided,
}

#[derive(Clone, Copy, Debug)]
pub struct Capability {
    pub name: &'static str,
    /// In the order of [`Backend::ALL`].
    support: [Support; 6],
}

// The conditions that `doctor` tries.
pub(crate) const SUPERVISOR: &str = "the supervisor";
pub(crate) const SOCKET_RULES: &str = "Landlock 9, or the supervisor";
pub(crate) const DELEGATION: &str = "a delegated cgroup";
pub(crate) const SETUP: &str = "`pinfold sandbox setup`";

const SUPERVISED: Support = If(SUPERVISOR, Run);
const SOCKETS: Support = If(SOCKET_RULES, Run);
const PIPE: Support = If("an agent on a named pipe", Wine);
const CGROUP: Support = If(DELEGATION, Run);
const REMEMBERED: Support = If("a writable cache folder", Run);
const SET_UP: Support = If(SETUP, Fixture);
const PORT: Support = If("`pinfold sandbox setup --port PORT`", Fixture);

const fn row(name: &'static str, support: [Support; 6]) -> Capability {
    Capability { name, support }
}

impl Capability {
    pub(crate) const STARTS: &str = "Starts";

    #[rustfmt::skip]
    pub const ALL: &[Self] = &[
        row(Self::STARTS, [
            If("Linux 5.13, Landlock and user namespaces", Run),
            If("Linux 5.13, Landlock and `bwrap` 0.5; not as root", Run),
            If("Linux 5.19, Landlock and the supervisor", Run),
            If("macOS 12, outside any other Seatbelt sandbox", Compiled),
            If("a passed self-test", Wine),
            If("set-up and a passed self-test", Compiled),
        ]),
        row("Confines writes", [Native(Run), Native(Run), Native(Run), Native(Fixture), Native(Fixture), SET_UP]),
        row("Protects `.git` in a writable folder", [Native(Run), Native(Run), SUPERVISED, Native(Fixture), Native(Fixture), SET_UP]),
        row("Guards caches that uv and pnpm link from", [SUPERVISED, SUPERVISED, SUPERVISED, If("APFS, where they clone", Compiled), No, No]),
        row("Hides secrets", [Native(Run), SUPERVISED, SUPERVISED, Native(Fixture), No, SET_UP]),
        row("Reads only what is listed", [
            Native(Run), Native(Run), Native(Run), Native(Fixture), No,
            If("what every account may read stays readable", Fixture),
        ]),
        row("Stops a denied name from being created", [
            SUPERVISED, SUPERVISED, SUPERVISED, If("a pattern does not stop its folder's move", Fixture), No, No,
        ]),
        row("Closes the network", [
            Native(Run), Native(Run), SUPERVISED, Native(Fixture), No, If("the resolver still looks names up", Fixture),
        ]),
        row("Own TCP servers with the network off", [
            Native(Run), Native(Run), SUPERVISED, If("`--allow-local-binding`", Fixture), No,
            If("`--allow-local-binding`", Fixture),
        ]),
        row("Own Unix sockets, but not the host's", [
            SOCKETS, SOCKETS, SOCKETS,
            If("in `$XDG_RUNTIME_DIR`", Fixture), No, No,
        ]),
        row("`--allow-unix-socket`", [SOCKETS, SOCKETS, SOCKETS, Native(Fixture), No, No]),
        row("`--allow-ssh-agent`", [SOCKETS, SOCKETS, SOCKETS, Native(Fixture), PIPE, PIPE]),
        row("`--publish`", [Native(Run), Native(Run), SUPERVISED, Native(Fixture), Native(Fixture), PORT]),
        row("`--allow-host`, `--credential`", [
            Native(Run), Native(Run), SUPERVISED, Native(Fixture), No,
            If("`pinfold sandbox setup --proxy-port PORT`", Fixture),
        ]),
        row("`--allow-host localhost:PORT`", [Native(Run), Native(Run), SUPERVISED, Native(Fixture), No, PORT]),
        row("`--allow-git`, and commits without it", [SUPERVISED, SUPERVISED, SUPERVISED, Native(Compiled), No, No]),
        row("`--allow-gpu`", [
            Native(Fixture), Native(Fixture), If("the supervisor", Fixture), Native(Fixture),
            If("it is never closed", Fixture), If("it is never closed", Fixture),
        ]),
        row("`--log-denials`", [
            SUPERVISED, SUPERVISED, SUPERVISED, If("an administrator's account", Fixture), No,
            If("only the proxy's denials", Fixture),
        ]),
        row("Shields other processes", [
            Native(Run), Native(Run), If("their command lines are visible", Run), Native(Fixture), No,
            If("the private desktop; sandboxes share their account", Fixture),
        ]),
        row("`--timeout`; ends the tree, also after a kill", [
            Native(Run), Native(Run), Native(Run), Native(Compiled), Native(Wine), Native(Compiled),
        ]),
        row("`--memory`, `--max-processes`", [CGROUP, CGROUP, CGROUP, No, Native(Compiled), Native(Compiled)]),
        row("Keeps the caller's terminal", [Native(Run), Native(Run), Native(Run), Native(Compiled), Native(Compiled), No]),
        row("Self-test before first use", [REMEMBERED, REMEMBERED, REMEMBERED, Native(Fixture), Native(Wine), Native(Fixture)]),
    ];

    pub fn on(&self, backend: Backend) -> Support {
        let column = Backend::ALL.iter().position(|known| *known == backend);
        column.map_or(No, |column| self.support[column])
    }
}

impl fmt::Display for Evidence {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Compiled => "compiled",
            Fixture => "fixture",
            Wine => "Wine",
            Run => "run",
        })
    }
}

impl fmt::Display for Support {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Native(evidence) => write!(f, "native ({evidence})"),
            If(condition, evidence) => write!(f, "conditional: {condition} ({evidence})"),
            No => write!(f, "not provided"),
        }
    }
}

#[cfg(test)]
mod tests {
    use std::fmt::Write;

    use pinfold_policy::Platform;

    use super::*;

    const START: &str = "<!-- Made from crates/sandbox/src/capabilities.rs -->\n";
    const END: &str = "\n<!-- End -->";

    fn matrix() -> Result<String, fmt::Error> {
        let mut text = String::new();
        for platform in [Platform::Linux, Platform::Macos, Platform::Windows] {
            let backends = || Backend::ALL.into_iter().filter(|it| it.platform() == platform);
            write!(text, "\n## {platform}\n\n| capability |")?;
            backends().try_for_each(|backend| write!(text, " `{backend}` |"))?;
            writeln!(text, "\n| --- |{}", " --- |".repeat(backends().count()))?;
            for capability in Capability::ALL {
                write!(text, "| {} |", capability.name)?;
                backends().try_for_each(|backend| write!(text, " {} |", capability.on(backend)))?;
                writeln!(text)?;
            }
        }
        Ok(text)
    }

    #[test]
    fn the_manuals_matrix_is_current() {
        let page = include_str!("../../../docs/platforms.md").replace('\r', "");
        let (before, rest) = page.split_once(START).unwrap();
        let after = rest.split_once(END).unwrap().1;
        let current = format!("{before}{START}{}{END}{after}", matrix().unwrap());
        if std::env::var_os("PINFOLD_UPDATE_DOCS").is_some() {
            return std::fs::write("../../docs/platforms.md", current).unwrap();
        }
        assert!(page == current, "run this test with PINFOLD_UPDATE_DOCS=1");
    }
}
