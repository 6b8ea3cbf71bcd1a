//! Reads the terminal on a thread that sleeps until there is something to read.

use std::io;
use std::sync::mpsc;
use std::time::{Duration, Instant};

use crossterm::event;

use super::burst::{Bursts, Input};

/// What arrived together. The next burst is read only once this one is dropped, so whoever holds
/// it can lend the terminal to an editor or a shell.
pub struct Burst {
    pub inputs: Vec<Input>,
    pub time: Instant,
    _hold: mpsc::Sender<()>,
}

/// Asks for the background colour. The answer, if one comes, is an [`Input::Background`].
pub const BACKGROUND_QUERY: &str = "\x1b]11;?\x1b\\";

/// `tell` returns whether anybody still listens.
pub fn watch(tell: impl Fn(io::Result<Burst>) -> bool + Send + 'static) {
    std::thread::spawn(move || {
        let mut bursts = Bursts::default();
        loop {
            let (_hold, released) = mpsc::channel();
            let burst = read(&mut bursts).map(|(inputs, time)| Burst { inputs, time, _hold });
            let failed = burst.is_err();
            if !tell(burst) || failed {
                return;
            }
            _ = released.recv();
        }
    });
}

fn read(bursts: &mut Bursts) -> io::Result<(Vec<Input>, Instant)> {
    let first = event::read()?;
    let time = Instant::now();
    bursts.begin(time);
    bursts.push(first);
    // crossterm reports nothing once the time is up, even what it has already read. On a busy
    // machine that can be before it has looked, so it is asked twice.
    while event::poll(bursts.patience())? || event::poll(Duration::from_micros(200))? {
        bursts.push(event::read()?);
    }
    Ok((bursts.end(Instant::now()), time))
}
