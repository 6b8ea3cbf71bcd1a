//! Builds the walls, with the stage waiting inside.

use std::ffi::OsString;
use std::fmt::Display;
use std::fs::File;
use std::io::{self, Read, Write};
use std::net::{Ipv4Addr, Shutdown};
use std::os::fd::{AsRawFd, BorrowedFd};
use std::os::unix::fs::PermissionsExt;
use std::os::unix::net::UnixStream;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::Arc;

use pinfold_policy::Policy;
use rustix::fs::{FileType, Mode, OFlags};
use rustix::io::FdFlags;

use super::darwin::{self, PRIVATE_FOLDERS, SANDBOX_EXEC};
use super::stage::{self, Job};
use super::warden::{Order, Warden};
use super::{foreground, quiet_command};
use crate::gateway::Plain;
use crate::macos::plan::{Instance, TOOL_CACHE};
use crate::{Failure, Gateway, Plan, Refusal};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Streams {
    /// The caller's, with its terminal and its process group.
    Callers,
    /// Pipes for input and output, and no terminal.
    Pipes,
}

/// Dropping it ends every process inside.
pub(crate) struct Built {
    pub(super) child: Child,
    pub(super) warden: Warden,
    channel: UnixStream,
    tag: Option<String>,
    job: Job,
}

/// `step` completes "cannot ...".
pub(super) fn failed<E: Display>(step: &str) -> impl FnOnce(E) -> Refusal {
    move |cause| Refusal::new(format!("cannot {step}: {cause}"), "Mend that, and try again")
}

impl Built {
    pub(super) fn new(
        program: &Path,
        policy: &Policy,
        plan: &Plan,
        streams: Streams,
        gateway: Option<&Gateway>,
    ) -> Result<Self, Refusal> {
        let inherits = streams == Streams::Callers;
        let is_folder = |stream| stage::file_type(stream) == Some(FileType::Directory);
        if inherits && darwin::streams().any(is_folder) {
            return Err(Refusal::new("a standard stream is a folder", "Redirect a file"));
        }
        let terminal = darwin::terminal().filter(|it| inherits && foreground::has_foreground(*it));
        let mut warden = Warden::start(program, terminal)?;
        let variables = policy.variables().to_vec();
        let mut job = Job { argv: Vec::new(), variables, pass_pipes: inherits };

        let (mut command, mut tag) = (quiet_command(program), None);
        if let Plan::Macos(plan) = plan {
            let folder = make_private_folder().map_err(failed("make a private folder"))?;
            let name = folder.file_name().unwrap_or_default().to_string_lossy().into_owned();
            warden.order(&Order::Clear { folder: folder.clone(), tag: name.clone() })?;
            // Without it, each tool's first start only takes longer.
            _ = copy_tool_cache(&folder);
            let private_folder = &folder.to_string_lossy();
            let mut instance = Instance { tag: &name, private_folder, proxy_port: None };
            if plan.needs_proxy {
                let loopback = Arc::new(Plain(vec![(Ipv4Addr::LOCALHOST, 0).into()]));
                let outfit = Gateway::required(gateway)?
                    .outfit(policy, loopback, || Ok(folder.as_path().into()))?;
                instance.proxy_port = outfit.proxy_port;
                job.variables = outfit.variables;
                job.variables.extend(plan.certificate_variables(&job.variables));
            }
            command = quiet_command(SANDBOX_EXEC);
            command.args(plan.arguments(&instance)?).arg(program);
            for (name, below) in &plan.private_variables {
                job.variables.push((name.into(), format!("{private_folder}{below}").into()));
            }
            tag = Some(name);
        }
        command.current_dir(policy.workspace().to_native().map_err(failed("enter the workspace"))?);
        let (child, channel) =
            spawn_stage(command, streams).map_err(failed("start the sandbox"))?;

        let mut built = Self { child, warden, channel, tag, job };
        built.warden.order(&Order::End(built.child.id()))?;
        built.warden.await_ready()?;
        if built.channel.read_exact(&mut [0]).is_err() {
            let status = built.child.wait().map_err(failed("await the sandbox"))?;
            return Err(did_not_start(status));
        }
        Ok(built)
    }

    /// What marks the sandbox's entries in the system log. Full access has none.
    pub(super) fn tag(&self) -> Option<&str> {
        self.tag.as_deref()
    }

    /// Has the stage become the command.
    pub(super) fn execute(&mut self, argv: &[OsString]) -> Result<(), Failure> {
        self.job.argv = argv.to_vec();
        let mut errno = Vec::new();
        let mut exchange = || -> io::Result<_> {
            self.channel.write_all(&serde_json::to_vec(&self.job)?)?;
            self.channel.shutdown(Shutdown::Write)?;
            self.channel.read_to_end(&mut errno)
        };
        exchange().map_err(failed("hand the command to the sandbox"))?;
        errno.first_chunk().map_or(Ok(()), |errno| {
            let cause = io::Error::from_raw_os_error(i32::from_ne_bytes(*errno));
            Err(Failure::CannotExecute { program: argv[0].clone(), cause })
        })
    }
}

impl Drop for Built {
    fn drop(&mut self) {
        // The warden goes first: a death hides who descends from whom.
        self.warden.finish();
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn did_not_start(status: ExitStatus) -> Refusal {
    /// `EX_DATAERR`. The compiler takes 64 KiB of paths in a row, however short the profile is.
    const DID_NOT_COMPILE: i32 = 65;
    match status.code() {
        Some(DID_NOT_COMPILE) => Refusal::new(
            "sandbox-exec could not compile the Seatbelt profile, which may name too many paths",
            "Deny whole folders instead of the many files in them, or use a smaller workspace",
        ),
        _ => Refusal::new(
            format!("pinfold could not start under the Seatbelt profile ({status})"),
            "Let the profile read the system's libraries, for example with `\":minimal\" = \"read\"`",
        ),
    }
}

fn make_private_folder() -> io::Result<PathBuf> {
    let mut builder = tempfile::Builder::new();
    builder.prefix("pinfold-").rand_bytes(16).permissions(PermissionsExt::from_mode(0o700));
    Ok(builder.tempdir_in(PRIVATE_FOLDERS)?.keep())
}

fn copy_tool_cache(private_folder: &Path) -> io::Result<u64> {
    const MAX_BYTES: u64 = 16 << 20;
    let path = darwin::temporary_folder().ok_or(io::ErrorKind::NotFound)?.join(TOOL_CACHE);
    // A link there could lead to a hidden file.
    let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
    let cache = File::from(rustix::fs::open(path, flags, Mode::empty())?);
    io::copy(&mut cache.take(MAX_BYTES), &mut File::create_new(private_folder.join(TOOL_CACHE))?)
}

fn spawn_stage(mut command: Command, streams: Streams) -> io::Result<(Child, UnixStream)> {
    let (channel, theirs) = UnixStream::pair()?;
    let number = theirs.as_raw_fd();
    command.args([stage::ARGUMENT, &number.to_string()]);
    match streams {
        Streams::Callers => {
            command.stdin(Stdio::inherit()).stdout(Stdio::inherit()).stderr(Stdio::inherit())
        }
        Streams::Pipes => command.stdin(Stdio::piped()).stdout(Stdio::piped()),
    };
    // SAFETY: the closure makes only system calls that are safe after `fork`, and `theirs` stays
    // open until the child has started.
    unsafe {
        command.pre_exec(move || {
            if streams == Streams::Pipes {
                rustix::process::setsid()?;
            }
            Ok(rustix::io::fcntl_setfd(BorrowedFd::borrow_raw(number), FdFlags::empty())?)
        })
    };
    Ok((pinfold_process::with_usual_descriptor_limit(&mut command, Command::spawn)?, channel))
}
