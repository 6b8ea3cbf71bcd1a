//! A process that gives the terminal back if the UI is killed and cannot.
//!
//! It only waits for a pipe to close. The UI ends it on any other way out.

use std::ffi::OsString;
use std::io;
use std::process::{Child, Command, ExitCode, Stdio};

use super::{console, modes};

pub const HEIR_ARGUMENT: &str = "--pinfold-terminal-heir";

pub(super) struct Heir(Child);

impl Heir {
    pub fn appoint(usual: &console::Usual) -> io::Result<Self> {
        let mut heir = Command::new(std::env::current_exe()?);
        heir.arg(HEIR_ARGUMENT).args(usual.numbers().map(|it| it.to_string())).env_clear();
        console::set_apart(&mut heir);
        heir.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Heir {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub fn heir_main(numbers: &[OsString]) -> ExitCode {
    inherit(numbers).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn inherit(numbers: &[OsString]) -> Option<()> {
    let numbers: Option<Vec<_>> = numbers.iter().map(|it| it.to_str()?.parse().ok()).collect();
    let usual = numbers?.try_into().ok()?;
    io::copy(&mut io::stdin(), &mut io::sink()).ok()?;
    console::inherit(usual, &modes::farewell()).ok()
}
