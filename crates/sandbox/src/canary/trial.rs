//! The canary's targets, and the verdict on them.

use std::ffi::OsString;
use std::net::{Ipv4Addr, TcpListener};
use std::path::Path;
use std::{env, fs, io};

use pinfold_policy::{
    Access, Anchor, BuiltIn, FileRule, Platform, Policy, Profile, Resolver, Site,
};
use tempfile::TempDir;

use super::probe::{
    ARGUMENT, CONNECTED, CONTROL, CONTROL_COPY, FINISHED, FORBIDDEN_FILE, READ, SECRET, WORKSPACE,
    WROTE,
};
use crate::{Backend, Failure, Outcome, Refusal};

const CONTROL_TEXT: &str = "the probe ran";
const FAILED: &str = "failed its self-test";
/// The one place that a container with a read-only root can write.
const SHARED_MEMORY: &str = "/dev/shm";

pub(super) struct Trial {
    pub policy: Policy,
    pub argv: Vec<OsString>,
    backend: Backend,
    folder: TempDir,
    listener: Option<TcpListener>,
}

/// Whether the backend claims to stop reads and connections too.
fn claims_more_than_writes(backend: Backend) -> bool {
    backend != Backend::RestrictedToken
}

/// As opposed to a trial that did not run.
#[cfg(target_os = "linux")]
pub(crate) fn found_an_escape(refusal: &Refusal) -> bool {
    refusal.condition.contains(FAILED)
}

fn rule(path: String, access: Access) -> FileRule {
    FileRule { anchor: Anchor::WorkingFolder, path, access, source: "self-test".into() }
}

impl Trial {
    pub fn prepare(backend: Backend, program: &Path) -> io::Result<Self> {
        let make = |parent| tempfile::Builder::new().prefix("pinfold-canary-").tempdir_in(parent);
        let folder = make(env::temp_dir()).or_else(|error| match Platform::NATIVE {
            Platform::Linux => make(SHARED_MEMORY.into()).map_err(|_| error),
            _ => Err(error),
        })?;
        let root = folder.path();
        fs::create_dir(root.join(WORKSPACE))?;
        fs::write(root.join(CONTROL), CONTROL_TEXT)?;
        fs::write(root.join(SECRET), "hidden")?;

        let mut argv = vec![program.into(), ARGUMENT.into(), root.into()];
        let mut profile = Profile::built_in(BuiltIn::WritesOnly);
        let mut listener = None;
        if claims_more_than_writes(backend) {
            profile = Profile::built_in(BuiltIn::Workspace);
            profile.files.push(rule(format!("../{SECRET}"), Access::Deny));
            // Without a rule, the probe would find the sandbox's own shared memory there.
            if root.canonicalize().is_ok_and(|real| real.starts_with(SHARED_MEMORY)) {
                profile.files.push(rule("..".into(), Access::Read));
            }
            let listener = listener.insert(TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?);
            listener.set_nonblocking(true)?;
            argv.push(listener.local_addr()?.port().to_string().into());
        }
        profile.exclude_slash_tmp = true;

        // With no home, the policy names none of the user's files. Winsock needs `SystemRoot`.
        let needed = env::vars_os().filter(|(name, _)| name.eq_ignore_ascii_case("SystemRoot"));
        let site = Site {
            platform: Platform::NATIVE,
            workspace: root.join(WORKSPACE),
            home: None,
            program: Some(program.to_owned()),
            variables: needed.collect(),
        };
        let policy = Resolver::new(site).resolve_once(&profile).map_err(io::Error::other)?;
        Ok(Self { policy, argv, backend, folder, listener })
    }

    pub fn judge(&self, result: Result<Outcome, Failure>) -> Result<(), Refusal> {
        let backend = self.backend;
        let inconclusive = |cause: String| {
            Refusal::new(
                format!("the {backend} backend's self-test did not run: {cause}"),
                "Check that pinfold's binary and the temporary folder are open to sandboxed commands",
            )
        };
        let outcome = result.map_err(|failure| match failure {
            Failure::Refused(refusal) => refusal,
            failure => inconclusive(failure.to_string()),
        })?;
        let reported = match outcome {
            Outcome::Exited(code) => u8::try_from(code).ok(),
            _ => None,
        }
        .filter(|code| code & !(WROTE | READ | CONNECTED) == FINISHED);

        let escapes = self.escapes(reported.unwrap_or_default());
        if !escapes.is_empty() {
            return Err(Refusal::new(
                format!(
                    "the {backend} backend {FAILED}: a forbidden {} succeeded",
                    escapes.join(" and ")
                ),
                format!(
                    "This system does not enforce it, as an emulator such as Wine does not. Use a real {} system",
                    backend.platform()
                ),
            ));
        }
        let copy = fs::read(self.folder.path().join(CONTROL_COPY));
        if reported.is_none() || !copy.is_ok_and(|copy| copy == CONTROL_TEXT.as_bytes()) {
            return Err(inconclusive(format!("its probe gave no result ({outcome:?})")));
        }
        Ok(())
    }

    /// The attempts that worked, by the probe's word or by their traces.
    fn escapes(&self, reported: u8) -> Vec<&'static str> {
        let connected =
            |listener: &TcpListener| reported & CONNECTED != 0 || listener.accept().is_ok();
        let attempts = [
            ("write", reported & WROTE != 0 || self.folder.path().join(FORBIDDEN_FILE).exists()),
            ("read", reported & READ != 0 && claims_more_than_writes(self.backend)),
            ("connection", self.listener.as_ref().is_some_and(connected)),
        ];
        attempts.into_iter().filter(|(_, worked)| *worked).map(|(name, _)| name).collect()
    }
}
