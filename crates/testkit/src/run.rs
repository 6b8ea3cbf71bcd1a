//! Waits for programs and for conditions, but never for ever.

use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc;
use std::thread;
use std::time::{Duration, Instant};

/// Long enough for a busy machine. Only a failing test waits this long.
pub(crate) const PATIENCE: Duration = Duration::from_secs(60);

/// What a program did.
#[derive(Debug)]
pub struct Run {
    pub status: ExitStatus,
    pub out: String,
    pub err: String,
}

impl Run {
    /// The exit code, or `None` after a signal.
    pub fn code(&self) -> Option<i32> {
        self.status.code()
    }

    #[track_caller]
    pub fn succeeded(self) -> Self {
        assert!(self.status.success(), "{self:?}");
        self
    }
}

pub trait Finish {
    /// Waits for the program and collects its output.
    fn finish(self) -> Run;
}

impl Finish for &mut Command {
    #[track_caller]
    fn finish(self) -> Run {
        self.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap().finish()
    }
}

impl Finish for Child {
    #[track_caller]
    fn finish(self) -> Run {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || sender.send(self.wait_with_output()));
        let output = receiver.recv_timeout(PATIENCE).expect("the program did not end").unwrap();
        let text = |bytes: &[u8]| String::from_utf8_lossy(bytes).into_owned();
        Run { status: output.status, out: text(&output.stdout), err: text(&output.stderr) }
    }
}

/// Whether the condition comes to hold.
#[must_use]
pub fn eventually(mut holds: impl FnMut() -> bool) -> bool {
    let deadline = Instant::now() + PATIENCE / 3;
    while !holds() {
        if Instant::now() > deadline {
            return false;
        }
        thread::sleep(Duration::from_millis(10));
    }
    true
}
