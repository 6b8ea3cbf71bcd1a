//! Tries one thing for real, in a child process, since a launch takes over its process.

use std::env;
use std::ffi::{OsStr, OsString};
use std::path::Path;
use std::process::{Command, ExitCode, Stdio};
use std::time::Duration;

use pinfold_policy::{Denial, Limits};
use serde::{Deserialize, Serialize};

#[cfg(not(windows))]
use crate::native::run as run_trial;
#[cfg(windows)]
use crate::native::run_trial;
use crate::{Backend, Canary, OnDenial, Options, Refusal};

const ARGUMENT: &str = "--pinfold-probe";
const PATIENCE: Duration = Duration::from_secs(30);

/// The canary's trial under one backend, with whatever else is to be tried.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Probe {
    pub backend: Backend,
    pub supervised: bool,
    pub for_a_thread: bool,
    pub limits: Limits,
}

impl Probe {
    pub fn of(backend: Backend) -> Self {
        Self { backend, supervised: false, for_a_thread: false, limits: Limits::default() }
    }

    /// `search_path` replaces `PATH`.
    pub fn run(self, program: &Path, search_path: Option<&OsString>) -> Result<(), Refusal> {
        let no_answer = |cause: String| {
            let condition = format!("the {} backend's probe gave no answer: {cause}", self.backend);
            Refusal::new(condition, "Run `pinfold sandbox -- pinfold --version` to see why")
        };
        let output = Command::new(program)
            .args([ARGUMENT, &serde_json::to_string(&self).expect("a probe is plain data")])
            .envs(search_path.map(|folders| ("PATH", folders)))
            .stdin(Stdio::null())
            .output()
            .map_err(|error| no_answer(error.to_string()))?;
        // A launch lets go of its standard output.
        let answer = output.stderr.rsplit(|byte| *byte == b'\n').nth(1).unwrap_or_default();
        serde_json::from_slice(answer).map_err(|_| no_answer(output.status.to_string()))?
    }

    fn try_here(self, program: &Path) -> Result<(), Refusal> {
        let options = Options { backend: Some(self.backend), ..Options::default() };
        let on_denial = self.supervised.then_some(&drop::<Denial> as OnDenial);
        // With no home, an earlier pass does not count.
        Canary { backend: self.backend, program, os_version: "", home: None }.ensure(
            |policy, argv| {
                let policy =
                    policy.clone().with_limits(Limits { timeout: Some(PATIENCE), ..self.limits });
                #[cfg(target_os = "linux")]
                if self.for_a_thread {
                    return crate::native::run_for_a_thread(&policy, &options, argv);
                }
                run_trial(&policy, &options, argv, on_denial, None)
            },
        )
    }
}

pub(crate) fn internal_main(first_argument: &OsStr) -> Option<ExitCode> {
    let answer = || {
        let probe: Probe = serde_json::from_str(env::args_os().nth(2)?.to_str()?).ok()?;
        let result = probe.try_here(&env::current_exe().ok()?);
        eprintln!("{}", serde_json::to_string(&result).ok()?);
        Some(ExitCode::SUCCESS)
    };
    (first_argument == ARGUMENT).then(|| answer().unwrap_or(ExitCode::FAILURE))
}
