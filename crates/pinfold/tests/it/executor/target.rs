//! The executors that the suite runs against.

use std::path::Path;

use pinfold_executor::{Executor, LocalExecutor, Opening, RemoteExecutor};
use pinfold_paths::{Convention, PathUri};
use pinfold_policy::Site;
#[cfg(target_os = "linux")]
use pinfold_testkit::Transport;
use pinfold_testkit::{OptOut, Setting, World};

/// Makes one test for each target out of each function that takes a [`Target`]. A list may start
/// with an opt-out, as in `suite!(unless Wine, "the reason": first, second)`.
macro_rules! suite {
    (unless $kind:ident, $reason:tt: $($test:ident),+ $(,)?) => {
        $(suite!(@one $test, Some((pinfold_testkit::OptOut::$kind, $reason)));)+
    };
    ($($test:ident),+ $(,)?) => { $(suite!(@one $test, None);)+ };
    (@one $test:ident, $opt_out:expr) => {
        mod $test {
            use super::*;
            suite!(@each $test, $opt_out, local Local, pipe Pipe, ssh Ssh, docker Docker, wine Wine);
        }
    };
    (@each $test:ident, $opt_out:expr, $($name:ident $way:ident),+) => {
        $(#[test] fn $name() { Way::$way.run($test, $opt_out) })+
    };
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Way {
    Local,
    Pipe,
    Ssh,
    Docker,
    Wine,
}

/// A way that this machine can take.
pub struct Target {
    pub setting: Setting,
    #[cfg(target_os = "linux")]
    transport: Option<Transport>,
}

impl Way {
    fn setting(self) -> Setting {
        match self {
            Self::Local => Setting::here(),
            Self::Pipe | Self::Ssh | Self::Docker => Setting { remote: true, ..Setting::here() },
            Self::Wine => Setting { windows: true, remote: true, wine: true },
        }
    }

    pub fn run(self, test: fn(&Target), opt_out: Option<(OptOut, &str)>) {
        let setting = self.setting();
        if opt_out.is_some_and(|(kind, reason)| setting.opts_out(kind, reason)) {
            return;
        }
        #[cfg(target_os = "linux")]
        let transport = match self {
            Self::Local | Self::Pipe => None,
            Self::Ssh => Some(Transport::ssh()),
            Self::Docker => Some(Transport::docker()),
            Self::Wine => Some(Transport::wine()),
        };
        #[cfg(target_os = "linux")]
        match transport.transpose() {
            Ok(transport) => test(&Target { setting, transport }),
            Err(prerequisite) => prerequisite.missing(),
        }
        #[cfg(not(target_os = "linux"))]
        if matches!(self, Self::Local | Self::Pipe) {
            test(&Target { setting });
        } else {
            let reason = "sshd, Docker and Wine are started only on Linux";
            if !setting.opts_out(OptOut::WindowsHost, reason) {
                pinfold_testkit::record_skip(reason);
            }
        }
    }
}

/// An executor in this process, with the world's surroundings.
pub fn local(world: &World) -> LocalExecutor {
    let site = Site {
        home: Some(world.home.clone()),
        program: Some(world.program.clone()),
        variables: world.env.iter().map(|(name, value)| (name.into(), value.into())).collect(),
        ..Site::here(&world.workspace).unwrap()
    };
    let backend = world.env.get("PINFOLD_BACKEND").map(|name| name.parse().unwrap());
    let options = pinfold_sandbox::Options { backend, ..Default::default() };
    LocalExecutor::new(site, world.program.clone(), options)
}

impl Target {
    #[cfg(target_os = "linux")]
    pub fn pipe() -> Self {
        Self { setting: Way::Pipe.setting(), transport: None }
    }

    pub fn connect(&self, world: &World) -> Box<dyn Executor> {
        if self.setting.remote {
            return Box::new(self.connect_through(self.command(world), world, Opening::default()));
        }
        Box::new(local(world))
    }

    pub fn connect_through(
        &self,
        transport: std::process::Command,
        world: &World,
        opening: Opening,
    ) -> RemoteExecutor {
        let folder = Some(self.path(&world.workspace).to_string());
        RemoteExecutor::connect(transport, Opening { folder, ..opening }).unwrap().0
    }

    /// The command that reaches a remote target's server.
    pub fn command(&self, world: &World) -> std::process::Command {
        #[cfg(target_os = "linux")]
        if let Some(transport) = &self.transport {
            let words = transport.words(world);
            let mut command = std::process::Command::new(&words[0]);
            command.args(&words[1..]);
            return command;
        }
        let mut command = world.pinfold();
        command.arg("exec-server");
        command
    }

    /// A path of the machine that runs the tests, as the executor knows it.
    pub fn path(&self, path: &Path) -> PathUri {
        if self.setting.windows && !cfg!(windows) {
            let on_wines_drive = format!("Z:{}", path.display());
            return PathUri::from_spelling(Convention::Windows, &on_wines_drive).unwrap();
        }
        PathUri::from_native(path).unwrap()
    }
}
