//! The console's modes, for input and for output.

use std::fs::File;
use std::io::{self, Write};
use std::os::windows::process::CommandExt;
use std::process::Command;

use crossterm_winapi::{ConsoleMode, Handle};

/// `ENABLE_PROCESSED_OUTPUT` and `ENABLE_VIRTUAL_TERMINAL_PROCESSING`.
const ESCAPE_SEQUENCES: u32 = 0x1 | 0x4;
/// `ENABLE_PROCESSED_INPUT`, `ENABLE_LINE_INPUT` and `ENABLE_ECHO_INPUT`, which raw mode clears.
const COOKED: u32 = 0x1 | 0x2 | 0x4;
const WINDOW_INPUT: u32 = 0x8;
/// Left on, it would turn key records into escape sequences.
const VIRTUAL_TERMINAL_INPUT: u32 = 0x200;

/// The modes from before the UI began.
pub struct Usual([u32; 2]);

fn open() -> io::Result<[ConsoleMode; 2]> {
    Ok([Handle::current_in_handle()?, Handle::current_out_handle()?].map(ConsoleMode::from))
}

fn for_keys(usual: u32) -> u32 {
    (usual | WINDOW_INPUT) & !VIRTUAL_TERMINAL_INPUT
}

pub fn prepare() -> io::Result<Usual> {
    let [input, output] = open()?;
    let (reading, writing) = (input.mode()?, output.mode()?);
    output.set_mode(writing | ESCAPE_SEQUENCES).map_err(|_| {
        io::Error::other("this console has no virtual-terminal mode; use Windows Terminal")
    })?;
    input.set_mode(for_keys(reading))?;
    Ok(Usual([reading, writing]))
}

impl Usual {
    pub fn numbers(&self) -> [u32; 2] {
        self.0
    }

    pub fn restore(self) {
        open().into_iter().flatten().zip(self.0).for_each(|(it, mode)| _ = it.set_mode(mode));
    }
}

/// On the same console, but deaf to Ctrl-C.
pub fn set_apart(heir: &mut Command) {
    const CREATE_NEW_PROCESS_GROUP: u32 = 0x200;
    heir.creation_flags(CREATE_NEW_PROCESS_GROUP);
    heir.envs(std::env::var_os("SystemRoot").map(|folder| ("SystemRoot", folder)));
}

pub fn inherit([reading, writing]: [u32; 2], farewell: &str) -> io::Result<()> {
    let [input, output] = open()?;
    // Modes that are no longer the UI's are those of a shell that has been quicker.
    if input.mode()? == for_keys(reading) & !COOKED {
        input.set_mode(reading)?;
    }
    let now = output.mode()?;
    output.set_mode(now | ESCAPE_SEQUENCES)?;
    let sent = File::options().write(true).open("CONOUT$")?.write_all(farewell.as_bytes());
    output.set_mode(if now == writing | ESCAPE_SEQUENCES { writing } else { now }).and(sent)
}
