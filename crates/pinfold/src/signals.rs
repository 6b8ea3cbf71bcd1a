//! The requests to stop that end a turn in good order.

use std::io;

#[cfg(unix)]
use tokio::signal::unix::{Signal, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlBreak, CtrlC, ctrl_break, ctrl_c};

/// SIGHUP is left alone, so that `nohup` works. The commands end with pinfold however it ends.
#[cfg(unix)]
pub struct Signals(Signal, Signal);
#[cfg(windows)]
pub struct Signals(CtrlC, CtrlBreak);

impl Signals {
    pub fn catch() -> io::Result<Self> {
        #[cfg(unix)]
        return Ok(Self(signal(SignalKind::interrupt())?, signal(SignalKind::terminate())?));
        #[cfg(windows)]
        return Ok(Self(ctrl_c()?, ctrl_break()?));
    }

    pub async fn next(&mut self) {
        tokio::select! {
            _ = self.0.recv() => {}
            _ = self.1.recv() => {}
        }
    }
}
