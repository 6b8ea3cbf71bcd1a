//! A user's shell on a real terminal.

use std::fs::File;
use std::io::{Read, Write};
use std::process::Child;
use std::sync::{Arc, Mutex};

use pinfold_testkit::{World, eventually};
use rustix::fs::{Mode, OFlags};
use rustix::pty;

/// An interactive bash outside the sandbox, in which `$P` is pinfold.
pub struct Session {
    pub terminal: File,
    pub screen: Arc<Mutex<String>>,
    shell: Child,
}

impl Session {
    pub fn start(world: &World) -> Self {
        #[cfg(target_os = "linux")]
        let terminal = pty::openpt(
            pty::OpenptFlags::RDWR | pty::OpenptFlags::NOCTTY | pty::OpenptFlags::CLOEXEC,
        )
        .unwrap();
        #[cfg(target_os = "macos")]
        let terminal = rustix::fs::open(
            "/dev/ptmx",
            OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC,
            Mode::empty(),
        )
        .unwrap();
        pty::grantpt(&terminal).unwrap();
        pty::unlockpt(&terminal).unwrap();
        let name = pty::ptsname(&terminal, Vec::new()).unwrap();
        let far =
            rustix::fs::open(name, OFlags::RDWR | OFlags::NOCTTY | OFlags::CLOEXEC, Mode::empty())
                .unwrap();
        rustix::fs::fchmod(&far, Mode::from_raw_mode(0o666)).unwrap();
        let mut command = world.command("setsid");
        command
            .args(["--ctty", "bash", "--norc", "--noediting", "-i"])
            .env("P", &world.program)
            .env("PS1", "");
        let shell = command
            .stdin(far.try_clone().unwrap())
            .stdout(far.try_clone().unwrap())
            .stderr(far)
            .spawn()
            .unwrap();

        let (terminal, screen) = (File::from(terminal), Arc::new(Mutex::new(String::new())));
        let (mut reader, shown) = (terminal.try_clone().unwrap(), screen.clone());
        std::thread::spawn(move || {
            let mut buffer = [0; 1024];
            while let Ok(count @ 1..) = reader.read(&mut buffer) {
                shown.lock().unwrap().push_str(&String::from_utf8_lossy(&buffer[..count]));
            }
        });
        Self { terminal, screen, shell }
    }

    /// Types, and waits for `answer`, which must not be part of what is typed.
    #[track_caller]
    pub fn exchange(&mut self, keys: &str, answer: &str) {
        self.screen.lock().unwrap().clear();
        self.terminal.write_all(keys.as_bytes()).unwrap();
        let seen = eventually(|| self.screen.lock().unwrap().contains(answer));
        assert!(seen, "no {answer:?} in {:?}", self.screen.lock().unwrap());
    }
}

impl Drop for Session {
    fn drop(&mut self) {
        let shell = rustix::process::Pid::from_child(&self.shell);
        _ = rustix::process::kill_process(shell, rustix::process::Signal::HUP);
        _ = self.shell.wait();
    }
}
