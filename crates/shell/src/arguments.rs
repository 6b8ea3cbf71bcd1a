//! The arguments that make a shell run one command line.

use pinfold_paths::PathUri;

use crate::{Dialect, Shell, cmd, powershell};

/// The variable from which a shell takes back its `PATH` after its start-up files have run.
pub const LAUNCH_PATH: &str = "PINFOLD_LAUNCH_PATH";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Invocation {
    pub arguments: Vec<String>,
    /// Whether Windows must join the arguments without quoting them.
    pub verbatim: bool,
    /// To be set for the shell.
    pub variables: Vec<(&'static str, String)>,
    /// Whether [`LAUNCH_PATH`] must be set to the same as `PATH`.
    pub restores_path: bool,
}

impl Shell {
    /// How to run `line` in `folder`, or why this shell cannot. A `login` shell runs the user's
    /// profile first.
    pub fn invocation(
        &self,
        line: &str,
        login: bool,
        folder: &PathUri,
    ) -> Result<Invocation, String> {
        let dialect = self.dialect();
        // zsh reads `.zshenv` even when it is no login shell.
        let restores_path = dialect == Dialect::Posix && (login || self.name() == "zsh");
        let (flags, text): (&[&str], _) = match dialect {
            Dialect::PowerShell if login => (&["-Command"], powershell::script(self, line)),
            Dialect::PowerShell => (&["-NoProfile", "-Command"], powershell::script(self, line)),
            Dialect::Cmd => return cmd::invocation(&self.program, line, login, folder),
            Dialect::Posix | Dialect::Other => {
                (if login { &["-lc"] } else { &["-c"] }, script(line, restores_path))
            }
        };
        let arguments = flags.iter().map(|&flag| flag.to_owned()).chain([text]).collect();
        Ok(Invocation { arguments, verbatim: false, variables: Vec::new(), restores_path })
    }

    /// The arguments that make a POSIX shell run the user's profile and then become a program. After
    /// them come the `PATH` to put in front, the program and its arguments.
    pub fn login_arguments(&self) -> Option<[String; 3]> {
        let script = format!("{LAUNCH_PATH}=$1; shift; {}", script(r#"exec "$@""#, true));
        (self.dialect() == Dialect::Posix).then(|| ["-lc".to_owned(), script, "pinfold".to_owned()])
    }
}

fn script(line: &str, restores_path: bool) -> String {
    if restores_path {
        // All on the first line, so that errors give the command's own line numbers.
        let saved = LAUNCH_PATH;
        format!(
            r#"case $PATH in "${saved}"*) ;; *) PATH=${saved}:$PATH;; esac; unset {saved}; {line}"#
        )
    } else if line.starts_with(['-', '+']) {
        // It would be taken for an option of the shell.
        format!(" {line}")
    } else {
        line.to_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::at;

    fn invocation(shell: &str, line: &str, login: bool) -> Invocation {
        at(shell).invocation(line, login, &at("/work").program).unwrap()
    }

    fn arguments(shell: &str, line: &str, login: bool) -> Vec<String> {
        invocation(shell, line, login).arguments
    }

    #[test]
    fn a_posix_line_is_one_argument_and_never_an_option() {
        assert_eq!(arguments("/bin/bash", "echo 'a  b' $x", false), ["-c", "echo 'a  b' $x"]);
        assert_eq!(arguments("/bin/bash", "--version", false), ["-c", " --version"]);
    }

    #[test]
    fn only_posix_shells_with_start_up_files_restore_the_path() {
        assert_eq!(arguments("/bin/bash", "ls", true)[0], "-lc");
        assert!(invocation("/bin/bash", "ls", true).restores_path);
        assert!(invocation("/bin/zsh", "ls", false).restores_path);
        assert_eq!(arguments("/bin/fish", "ls", true), ["-lc", "ls"]);
    }

    #[test]
    fn powershell_runs_its_profile_only_for_a_login() {
        assert_eq!(arguments(r"C:\pwsh.exe", "dir", false)[..2], ["-NoProfile", "-Command"]);
        assert_eq!(arguments(r"C:\POWERSHELL.EXE", "dir", true)[0], "-Command");
    }
}
