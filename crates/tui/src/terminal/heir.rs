//! A process that gives the terminal back if the UI is killed and cannot.
//!
//! It only waits for a pipe to close. The UI ends it on any other way out.

use std::ffi::OsString;
use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, ExitCode, Stdio};

use rustix::termios::{
    self, ControlModes, InputModes, LocalModes, OptionalActions, OutputModes, Termios,
};

use super::modes;

pub const HEIR_ARGUMENT: &str = "--pinfold-terminal-heir";

pub(super) struct Heir(Child);

impl Heir {
    pub fn appoint(usual: &Termios) -> io::Result<Self> {
        let modes = [
            usual.input_modes.bits(),
            usual.output_modes.bits(),
            usual.control_modes.bits(),
            usual.local_modes.bits(),
        ];
        let mut heir = Command::new(std::env::current_exe()?);
        heir.arg(HEIR_ARGUMENT).args(modes.map(|bits| bits.to_string())).env_clear();
        // Out of the job before this returns, since it may not get to run before the job is killed.
        heir.process_group(0);
        heir.stdin(Stdio::piped()).stderr(Stdio::null()).spawn().map(Self)
    }
}

impl Drop for Heir {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

pub fn heir_main(modes: &[OsString]) -> ExitCode {
    inherit(modes).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

fn inherit(modes: &[OsString]) -> Option<()> {
    pinfold_process::use_terminal_from_background();
    io::copy(&mut io::stdin(), &mut io::sink()).ok()?;

    let mut terminal = io::stdout();
    let mut now = termios::tcgetattr(&terminal).ok()?;
    // Otherwise the shell has been quicker, and the settings are now its line editor's.
    if !now.output_modes.contains(OutputModes::OPOST) {
        let bits = |index: usize| modes.get(index)?.to_str()?.parse().ok();
        now.input_modes = InputModes::from_bits_retain(bits(0)?);
        now.output_modes = OutputModes::from_bits_retain(bits(1)?);
        now.control_modes = ControlModes::from_bits_retain(bits(2)?);
        now.local_modes = LocalModes::from_bits_retain(bits(3)?);
        termios::tcsetattr(&terminal, OptionalActions::Now, &now).ok()?;
    }
    terminal.write_all(modes::farewell().as_bytes()).and_then(|()| terminal.flush()).ok()
}
