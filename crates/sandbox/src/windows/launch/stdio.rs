//! The command's standard streams.

use std::fs::File;
use std::io::{self, IsTerminal, Write};
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle};
use std::process::{ChildStdin, ChildStdout};
use std::thread::{self, JoinHandle};

use windows_sys::Win32::Foundation::TRUE;
use windows_sys::Win32::Storage::FileSystem::FILE_FLAG_OVERLAPPED;
use windows_sys::Win32::System::Console::{CTRL_BREAK_EVENT, CTRL_C_EVENT, SetConsoleCtrlHandler};
use windows_sys::core::BOOL;

use super::pipes;

type Streams = [OwnedHandle; 3];

/// The threads that carry a command's output to the console.
#[derive(Default)]
pub(super) struct Relays(Vec<JoinHandle<()>>);

impl Relays {
    fn carry(&mut self, mut to: impl Write + Send + 'static) -> io::Result<OwnedHandle> {
        let (mut from, theirs) = io::pipe()?;
        self.0.push(thread::Builder::new().spawn(move || _ = io::copy(&mut from, &mut to))?);
        Ok(theirs.into())
    }

    /// Waits for the last output, once the command's tree has ended.
    pub fn finish(self) {
        self.0.into_iter().for_each(|relay| _ = relay.join());
    }
}

/// This process's own streams. A console's handles work only on that console, so a command that
/// does not share it gets pipes in their place.
pub(super) fn inherit(shares_console: bool) -> io::Result<(Streams, Relays)> {
    let mut relays = Relays::default();
    let input = if io::stdin().is_terminal() && !shares_console {
        let (theirs, mut to) = io::pipe()?;
        thread::Builder::new().spawn(move || io::copy(&mut io::stdin(), &mut to))?;
        theirs.into()
    } else {
        copy_of(&io::stdin())?
    };
    let mut output = |handle: OwnedHandle| match handle.is_terminal() && !shares_console {
        // As bytes, so that the console reads them in its code page as it would from the command.
        true => relays.carry(File::from(handle)),
        false => Ok(handle),
    };
    let streams = [input, output(copy_of(&io::stdout())?)?, output(copy_of(&io::stderr())?)?];
    Ok((streams, relays))
}

fn copy_of(stream: &impl AsHandle) -> io::Result<OwnedHandle> {
    let handle = stream.as_handle();
    if handle.as_raw_handle().is_null() { null_device() } else { handle.try_clone_to_owned() }
}

fn null_device() -> io::Result<OwnedHandle> {
    File::options().read(true).write(true).open("NUL").map(Into::into)
}

pub(super) fn null() -> io::Result<Streams> {
    Ok([null_device()?, null_device()?, null_device()?])
}

/// Pipes for a helper's input and output. `std` wants this side of them overlapped.
pub(super) fn piped() -> io::Result<((ChildStdin, ChildStdout), Streams)> {
    let pair = || {
        let ([ours], name) = pipes::create(FILE_FLAG_OVERLAPPED, None)?;
        io::Result::Ok((ours, OwnedHandle::from(pipes::connect(&name)?)))
    };
    let ((to_helper, input), (from_helper, output)) = (pair()?, pair()?);
    Ok(((to_helper.into(), from_helper.into()), [input, output, null_device()?]))
}

/// The command hears it on the shared console, and decides whether to end.
pub(super) fn leave_ctrl_c_to_the_command() {
    extern "system" fn on_event(event: u32) -> BOOL {
        matches!(event, CTRL_C_EVENT | CTRL_BREAK_EVENT).into()
    }
    // SAFETY: the handler is sound on any thread.
    unsafe { SetConsoleCtrlHandler(Some(on_event), TRUE) };
}
