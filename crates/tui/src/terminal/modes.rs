//! Takes the terminal over, and gives it back as it was.
//!
//! The state is global, because a panic on any thread must be able to give it back.

use std::io::{self, Write};
use std::sync::Mutex;

use crossterm::terminal;
use pinfold_process::lock;

/// Bracketed paste and focus reports.
const ENTER: &str = "\x1b[?2004h\x1b[?1004h";
/// Also ends a synchronised update, and brings back wrapping, plain text and the cursor.
const LEAVE: &str = "\x1b[?2026l\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[m\x1b[?25h";

/// Only the flag that tells Shift+Enter from Enter. With no key releases asked for, none can reach
/// the shell afterwards. A terminal without the protocol ignores both.
const PUSH_KEYBOARD: &str = if cfg!(unix) { "\x1b[>1u" } else { "" };
const POP_KEYBOARD: &str = if cfg!(unix) { "\x1b[<u" } else { "" };

static TAKEN: Mutex<Option<console::Saved>> = Mutex::new(None);

fn send(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}

pub fn enter() -> io::Result<()> {
    let mut taken = lock(&TAKEN);
    if taken.is_none() {
        *taken = Some(console::prepare()?);
        terminal::enable_raw_mode()?;
        send(&[ENTER, PUSH_KEYBOARD].concat())?;
    }
    Ok(())
}

/// Makes sure that a kill gives the terminal back too. The first call after [`enter`] starts a
/// process, which takes longer than drawing a screen.
#[cfg(unix)]
pub fn appoint_heir() {
    lock(&TAKEN).iter_mut().for_each(console::Saved::appoint_heir);
}

/// What undoes all that was asked of the terminal.
pub(super) fn farewell() -> String {
    [POP_KEYBOARD, LEAVE].concat()
}

/// Does as much as it can: the terminal may be gone.
pub fn leave() {
    let mut taken = lock(&TAKEN);
    if let Some(saved) = taken.take() {
        _ = send(&farewell());
        _ = terminal::disable_raw_mode();
        saved.restore();
    }
}

/// Writes to the terminal, unless it has been given back.
pub fn write(text: &str) -> io::Result<()> {
    if lock(&TAKEN).is_some() { send(text) } else { Ok(()) }
}

/// Makes a panic on any thread give the terminal back before it is reported, and then call `after`.
pub fn leave_on_panic(after: impl Fn() + Send + Sync + 'static) {
    let report = std::panic::take_hook();
    std::panic::set_hook(Box::new(move |panic| {
        _ = write("\r\n\x1b[J");
        leave();
        report(panic);
        after();
    }));
}

#[cfg(unix)]
mod console {
    use rustix::termios::{Termios, tcgetattr};

    use crate::terminal::heir::Heir;

    pub struct Saved {
        /// Until they go to the heir. crossterm keeps its own copy.
        line_settings: Option<Termios>,
        heir: Option<Heir>,
    }

    pub fn prepare() -> std::io::Result<Saved> {
        Ok(Saved { line_settings: tcgetattr(std::io::stdout()).ok(), heir: None })
    }

    impl Saved {
        /// The UI works without one.
        pub fn appoint_heir(&mut self) {
            if let Some(settings) = self.line_settings.take() {
                self.heir = Heir::appoint(&settings).ok();
            }
        }

        pub fn restore(self) {
            drop(self.heir);
        }
    }
}

#[cfg(windows)]
mod console {
    use std::io;

    use crossterm_winapi::{ConsoleMode, Handle};

    /// `ENABLE_PROCESSED_OUTPUT` and `ENABLE_VIRTUAL_TERMINAL_PROCESSING`.
    const ESCAPE_SEQUENCES: u32 = 0x1 | 0x4;
    const WINDOW_INPUT: u32 = 0x8;
    /// Left on, it would turn key records into escape sequences.
    const VIRTUAL_TERMINAL_INPUT: u32 = 0x200;

    pub struct Saved([(Handle, u32); 2]);

    pub fn prepare() -> io::Result<Saved> {
        let (input, output) = (Handle::current_in_handle()?, Handle::current_out_handle()?);
        let [reading, writing] = [&input, &output].map(|handle| ConsoleMode::from(handle.clone()));
        let (read_mode, write_mode) = (reading.mode()?, writing.mode()?);
        writing.set_mode(write_mode | ESCAPE_SEQUENCES).map_err(|_| {
            io::Error::other("this console has no virtual-terminal mode; use Windows Terminal")
        })?;
        reading.set_mode((read_mode | WINDOW_INPUT) & !VIRTUAL_TERMINAL_INPUT)?;
        Ok(Saved([(input, read_mode), (output, write_mode)]))
    }

    impl Saved {
        pub fn restore(self) {
            for (handle, mode) in self.0 {
                _ = ConsoleMode::from(handle).set_mode(mode);
            }
        }
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use pinfold_testkit::{Terminal, World};

    /// It runs itself again, on a terminal, to do the panicking.
    #[test]
    fn a_panic_on_any_thread_gives_the_terminal_back_before_it_is_reported() {
        if std::env::var_os("ON_A_TERMINAL").is_some() {
            super::leave_on_panic(|| std::process::exit(7));
            super::enter().unwrap();
            return std::thread::spawn(|| panic!("first\nsecond")).join().unwrap();
        }
        let mut world = World::empty_of_current_user(std::env::current_exe().unwrap());
        std::fs::create_dir(&world.workspace).unwrap();
        world.env.insert("ON_A_TERMINAL".into(), "1".into());
        let words = [world.program.to_str().unwrap(), "--nocapture", "a_panic_on_any_thread"];
        let mut terminal = Terminal::start(&world, &words, 120, 40);
        assert_eq!(terminal.wait_for_exit().code(), Some(7));
        // In raw mode, the second line would not begin at the edge.
        terminal.wait_for("\nfirst\nsecond");
        let (written, left) = (terminal.written(), super::farewell());
        assert!(terminal.is_cooked() && written.contains(&left), "{written:?}");
    }
}
