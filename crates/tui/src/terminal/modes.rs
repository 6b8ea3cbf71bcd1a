//! Takes the terminal over, and gives it back as it was.
//!
//! The state is global, because a panic on any thread must be able to give it back.

use std::io::{self, Write};
use std::sync::Mutex;

use crossterm::terminal;
use pinfold_process::lock;

use super::console;
use super::heir::Heir;

/// Bracketed paste and focus reports.
const ENTER: &str = "\x1b[?2004h\x1b[?1004h";
/// Also ends a synchronised update, and brings back wrapping, plain text and the cursor.
const LEAVE: &str = "\x1b[?2026l\x1b[?1004l\x1b[?2004l\x1b[?7h\x1b[m\x1b[?25h";

/// Only the flag that tells Shift+Enter from Enter. With no key releases asked for, none can reach
/// the shell afterwards. A terminal without the protocol ignores both.
const PUSH_KEYBOARD: &str = if cfg!(unix) { "\x1b[>1u" } else { "" };
const POP_KEYBOARD: &str = if cfg!(unix) { "\x1b[<u" } else { "" };

static TAKEN: Mutex<Option<Taken>> = Mutex::new(None);

struct Taken {
    usual: console::Usual,
    /// Once it has been tried. The UI works without one.
    heir: Option<io::Result<Heir>>,
}

fn send(text: &str) -> io::Result<()> {
    let mut out = io::stdout().lock();
    out.write_all(text.as_bytes())?;
    out.flush()
}

pub fn enter() -> io::Result<()> {
    let mut taken = lock(&TAKEN);
    if taken.is_none() {
        *taken = Some(Taken { usual: console::prepare()?, heir: None });
        terminal::enable_raw_mode()?;
        send(&[ENTER, PUSH_KEYBOARD].concat())?;
    }
    Ok(())
}

/// Makes sure that a kill gives the terminal back too. The first call after [`enter`] starts a
/// process, which takes longer than drawing a screen.
pub fn appoint_heir() {
    if let Some(Taken { usual, heir }) = &mut *lock(&TAKEN) {
        heir.get_or_insert_with(|| Heir::appoint(usual));
    }
}

/// What undoes all that was asked of the terminal.
pub(super) fn farewell() -> String {
    [POP_KEYBOARD, LEAVE].concat()
}

/// Does as much as it can: the terminal may be gone.
pub fn leave() {
    let mut taken = lock(&TAKEN);
    if let Some(Taken { usual, heir }) = taken.take() {
        _ = send(&farewell());
        _ = terminal::disable_raw_mode();
        usual.restore();
        drop(heir);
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
