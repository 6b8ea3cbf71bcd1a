//! One command, with this process's stdio and terminal.

use std::ffi::OsString;

use pinfold_policy::{Policy, Profile};

use crate::{Failure, Gateway, OnDenial, Options, Outcome, native};

/// The process must have no other thread, and is expected to exit once a command has run.
pub struct Foreground<'a> {
    options: &'a Options,
    #[cfg(target_os = "linux")]
    forerunner: Option<native::Forerunner>,
}

impl<'a> Foreground<'a> {
    pub fn new(options: &'a Options) -> Self {
        Self {
            options,
            #[cfg(target_os = "linux")]
            forerunner: None,
        }
    }

    /// Begins what needs no policy, so that `profile` can be resolved meanwhile.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn prepare(&mut self, profile: &Profile) {
        #[cfg(target_os = "linux")]
        {
            self.forerunner = native::Forerunner::start(profile, self.options);
        }
    }

    /// Runs a command in the sandbox, and waits for it.
    pub fn run(
        &mut self,
        policy: &Policy,
        argv: &[OsString],
        on_denial: Option<OnDenial>,
        gateway: Option<&Gateway>,
    ) -> Result<Outcome, Failure> {
        native::run(
            policy,
            self.options,
            argv,
            on_denial,
            gateway,
            #[cfg(target_os = "linux")]
            self.forerunner.take(),
        )
    }
}
