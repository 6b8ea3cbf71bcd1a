//! Windows: each command has a Job Object, and a console of its own that nobody sees.

mod console;
mod create;
mod pump;
mod terminal;
pub(crate) mod tether;

use std::fs::File;
use std::io;
use std::os::windows::io::{AsHandle, AsRawHandle};
use std::sync::{Arc, Mutex};
use std::thread;

use windows_sys::Win32::Foundation::{HANDLE_FLAG_INHERIT, SetHandleInformation};

use self::create::{Root, Streams};
use self::pump::Pump;
use self::terminal::Terminal;
use crate::record::Record;
use crate::win32::{Job, check};
use crate::{Launch, TerminalSize, lock};

/// Keeps the jobs open, and so background children alive, after their commands are forgotten.
static JOBS: Mutex<Vec<Arc<Job>>> = Mutex::new(Vec::new());

pub(crate) struct Child {
    job: Arc<Job>,
    root: Arc<Root>,
    terminal: Option<Arc<Terminal>>,
}

impl Child {
    pub(crate) fn spawn(launch: &Launch, record: Arc<Record>) -> io::Result<Self> {
        let job = Arc::new(Job::new()?);
        let (ours, theirs) = io::pipe()?;
        // Before build 17763 there is no terminal to be had, and the command runs on the pipe.
        let terminal = launch.terminal.map(|size| Terminal::open(size, &theirs)).transpose()?;
        let terminal = terminal.flatten().map(Arc::new);
        // From here on somebody reads, or closing the terminal after an error could block.
        let pump = Pump::start(ours, record, terminal.as_deref().map(Terminal::answerer))?;
        let null = File::open(r"\\.\NUL")?;
        let streams = match &terminal {
            Some(terminal) => Streams::Terminal(terminal),
            None => Streams::Handles { input: null.as_handle(), output: theirs.as_handle() },
        };
        let root = Arc::new(Root::create(launch, &job, streams)?);
        drop(theirs);

        let child = Self { job, root, terminal };
        child.watch(pump)?;
        let mut jobs = lock(&JOBS);
        jobs.retain(|job| job.is_alive());
        jobs.push(Arc::clone(&child.job));
        Ok(child)
    }

    fn watch(&self, pump: Pump) -> io::Result<()> {
        let (root, terminal) = (Arc::clone(&self.root), self.terminal.clone());
        let watch = move || {
            let exit = root.wait();
            if let Some(terminal) = terminal {
                // No new visit can begin: a console is joined by way of a living process.
                console::await_end_of_visit();
                terminal.close();
                pump.await_last_frame();
            }
            pump.finish(exit);
        };
        thread::Builder::new().spawn(watch).map(drop)
    }

    pub(crate) fn has_terminal(&self) -> bool {
        self.terminal.is_some()
    }

    pub(crate) fn type_in(&self, keys: &[u8]) -> io::Result<()> {
        self.terminal.as_ref().ok_or(io::ErrorKind::Unsupported)?.type_in(keys)
    }

    pub(crate) fn resize(&self, size: TerminalSize) -> io::Result<()> {
        self.terminal.as_ref().map_or(Ok(()), |terminal| terminal.resize(size))
    }

    pub(crate) fn interrupt(&self) {
        // A program with no console has no way to hear of Ctrl-C.
        if console::send_ctrl_c(self.root.id()).is_err() {
            self.job.terminate();
        }
    }

    pub(crate) fn end_tree(&self) {
        self.job.terminate();
    }

    pub(crate) fn tree_is_alive(&self) -> bool {
        self.job.is_alive()
    }
}

/// Whether any process that a command started is still there.
pub fn any_alive() -> bool {
    lock(&JOBS).iter().any(|job| job.is_alive())
}

/// Ends every process that a command started.
pub fn end_all() {
    lock(&JOBS).drain(..).for_each(|job| job.terminate());
}

/// Puts this process out of the way of the user's console, so that it lives to clean up, and keeps
/// its stdin and stdout from whatever it starts.
pub fn seclude() -> io::Result<()> {
    console::leave();
    [io::stdin().as_raw_handle(), io::stdout().as_raw_handle()].into_iter().try_for_each(|handle| {
        // SAFETY: this only clears a flag, and a bad handle is only an error.
        check(unsafe { SetHandleInformation(handle, HANDLE_FLAG_INHERIT, 0) })
    })
}
