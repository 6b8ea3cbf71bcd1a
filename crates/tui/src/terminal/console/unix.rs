//! The terminal's line settings.

use std::io::{self, Write};
use std::os::unix::process::CommandExt;
use std::process::Command;

use rustix::termios::{
    self, ControlModes, InputModes, LocalModes, OptionalActions, OutputModes, Termios,
};

#[cfg(target_os = "linux")]
type Numbers = [u32; 4];
#[cfg(target_os = "macos")]
type Numbers = [u64; 4];

/// The settings from before the UI began.
pub struct Usual(Termios);

pub fn prepare() -> io::Result<Usual> {
    Ok(Usual(termios::tcgetattr(io::stdout())?))
}

impl Usual {
    pub fn numbers(&self) -> Numbers {
        let Termios { input_modes, output_modes, control_modes, local_modes, .. } = &self.0;
        [input_modes.bits(), output_modes.bits(), control_modes.bits(), local_modes.bits()]
    }

    /// crossterm has put its own copy back.
    pub fn restore(self) {}
}

/// Out of the job before it starts, since it may not get to run before the job is killed.
pub fn set_apart(heir: &mut Command) {
    heir.process_group(0);
}

pub fn inherit([input, output, control, local]: Numbers, farewell: &str) -> io::Result<()> {
    pinfold_process::use_terminal_from_background();
    let mut terminal = io::stdout();
    let mut now = termios::tcgetattr(&terminal)?;
    // Otherwise the shell has been quicker, and the settings are now its line editor's.
    if !now.output_modes.contains(OutputModes::OPOST) {
        now.input_modes = InputModes::from_bits_retain(input);
        now.output_modes = OutputModes::from_bits_retain(output);
        now.control_modes = ControlModes::from_bits_retain(control);
        now.local_modes = LocalModes::from_bits_retain(local);
        termios::tcsetattr(&terminal, OptionalActions::Now, &now)?;
    }
    terminal.write_all(farewell.as_bytes()).and_then(|()| terminal.flush())
}
