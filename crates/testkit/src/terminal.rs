//! A program on a pseudo-terminal, behind a terminal emulator.

use std::ffi::OsStr;
use std::fs::File;
use std::io::{Read, Write};
use std::num::NonZeroU16;
use std::process::{Child, ExitStatus};
use std::sync::{Arc, Condvar, Mutex, MutexGuard};
use std::time::Duration;

use rustix::fs::{Mode, OFlags};
use rustix::process::{Pid, Signal, kill_process};
use rustix::pty::{self, OpenptFlags};
use rustix::termios::{self, LocalModes, Winsize};

use crate::{World, eventually};

const PATIENCE: Duration = Duration::from_secs(60);
const SCROLLBACK: usize = 2000;

/// What programs ask a terminal as they start, and the answers of a dark one.
const ANSWERS: [(&str, &str); 4] = [
    ("\x1b]10;?", "\x1b]10;rgb:dddd/dddd/dddd\x1b\\"),
    ("\x1b]11;?", "\x1b]11;rgb:1111/1111/1111\x1b\\"),
    ("\x1b[6n", "\x1b[1;1R"),
    ("\x1b[c", "\x1b[?62;22c"),
];

/// Dropping it kills the program.
pub struct Terminal {
    near: File,
    /// Held open, so that the terminal's modes can be read after the program has ended.
    _far: File,
    child: Child,
    shown: Arc<(Mutex<Shown>, Condvar)>,
}

struct Shown {
    emulator: vt100::Parser,
    bytes: Vec<u8>,
}

fn size(number: u16) -> NonZeroU16 {
    NonZeroU16::new(number).expect("a terminal has a size")
}

fn window(columns: u16, lines: u16) -> Winsize {
    Winsize { ws_col: columns, ws_row: lines, ws_xpixel: 0, ws_ypixel: 0 }
}

impl Terminal {
    /// Runs a program and its arguments as the leader of a new session.
    pub fn start(world: &World, words: &[impl AsRef<OsStr>], columns: u16, lines: u16) -> Self {
        let near =
            pty::openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        pty::unlockpt(&near).unwrap();
        termios::tcsetwinsize(&near, window(columns, lines)).unwrap();
        let (name, flags) = (
            pty::ptsname(&near, Vec::new()).unwrap(),
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
        );
        let far = File::from(rustix::fs::open(name, flags, Mode::empty()).unwrap());
        rustix::fs::fchmod(&far, Mode::from_raw_mode(0o666)).unwrap();
        let mut command = world.command("setsid");
        command.env("TERM", world.env.get("TERM").map_or("xterm-256color", String::as_str));
        let [input, output, errors] = [(); 3].map(|()| far.try_clone().unwrap());
        let child = command
            .arg("--ctty")
            .args(words)
            .stdin(input)
            .stdout(output)
            .stderr(errors)
            .spawn()
            .unwrap();

        let emulator = vt100::Parser::new(size(lines), size(columns), SCROLLBACK);
        let shown = Arc::new((Mutex::new(Shown { emulator, bytes: Vec::new() }), Condvar::new()));
        let (near, shared) = (File::from(near), Arc::clone(&shown));
        let mut line = near.try_clone().unwrap();
        std::thread::spawn(move || {
            let mut buffer = [0; 4096];
            while let Ok(count @ 1..) = line.read(&mut buffer) {
                let text = String::from_utf8_lossy(&buffer[..count]);
                for (_, answer) in ANSWERS.iter().filter(|(question, _)| text.contains(question)) {
                    _ = line.write_all(answer.as_bytes());
                }
                let Ok(mut shown) = shared.0.lock() else { return };
                shown.emulator.process(&buffer[..count]);
                shown.bytes.extend(&buffer[..count]);
                shared.1.notify_all();
            }
        });
        Self { near, _far: far, child, shown }
    }

    fn shown(&self) -> MutexGuard<'_, Shown> {
        self.shown.0.lock().unwrap()
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    pub fn press(&self, keys: &str) {
        (&self.near).write_all(keys.as_bytes()).unwrap();
    }

    /// Pastes between the markers of bracketed paste.
    pub fn paste(&self, text: &str) {
        self.press(&format!("\x1b[200~{text}\x1b[201~"));
    }

    pub fn resize(&self, columns: u16, lines: u16) {
        self.shown().emulator.set_size(size(lines), size(columns));
        termios::tcsetwinsize(&self.near, window(columns, lines)).unwrap();
    }

    pub fn signal(&self, signal: Signal) {
        kill_process(Pid::from_child(&self.child), signal).unwrap();
    }

    /// Every byte that the program has written.
    pub fn written(&self) -> String {
        String::from_utf8_lossy(&self.shown().bytes).into_owned()
    }

    pub fn screen(&self) -> String {
        self.shown().emulator.screen().contents()
    }

    /// The scrollback, and then the screen.
    pub fn history(&self) -> String {
        let mut shown = self.shown();
        let (screen, mut text) = (shown.emulator.screen_mut(), String::new());
        for rows_back in (1..=screen.scrollback_len()).rev() {
            screen.set_scrollback(rows_back);
            text.extend(screen.rows(0, u16::MAX).take(1).map(|row| row + "\n"));
        }
        screen.set_scrollback(0);
        text + &screen.contents()
    }

    pub fn inspect<T>(&self, look: impl FnOnce(&vt100::Screen) -> T) -> T {
        look(self.shown().emulator.screen())
    }

    /// Returns as soon as the screen is as wanted, so a benchmark can time it.
    #[track_caller]
    pub fn wait_until(&self, what: &str, holds: impl Fn(&str) -> bool) {
        let waiting = |shown: &mut Shown| !holds(&shown.emulator.screen().contents());
        let timed_out =
            self.shown.1.wait_timeout_while(self.shown(), PATIENCE, waiting).unwrap().1.timed_out();
        assert!(!timed_out, "waited in vain for {what:?}:\n{}", self.history());
    }

    #[track_caller]
    pub fn wait_for(&self, text: &str) {
        self.wait_until(text, |screen| screen.contains(text));
    }

    #[track_caller]
    pub fn wait_for_exit(&mut self) -> ExitStatus {
        let ended = eventually(|| self.child.try_wait().unwrap().is_some());
        assert!(ended, "the program did not end:\n{}", self.history());
        self.child.wait().unwrap()
    }

    /// Whether the kernel edits and echoes lines, as it does until a program takes the terminal.
    pub fn is_cooked(&self) -> bool {
        let modes = termios::tcgetattr(&self.near).unwrap().local_modes;
        modes.contains(LocalModes::ICANON | LocalModes::ECHO | LocalModes::ISIG)
    }
}

impl Drop for Terminal {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}
