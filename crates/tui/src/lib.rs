//! The terminal UI: a front end that sends the agent requests and shows its events.
//!
//! One thread owns the [`app`] and the screen, and never waits for anything but its next message.
//! Keys, signals, the agent, the [`scribe`] and the draft's keeper each have a thread of their own.

mod app;
mod composer;
mod desktop;
mod markdown;
mod picker;
mod scribe;
mod terminal;
mod text;
mod theme;
mod view;

use std::error::Error;
use std::io::{self, IsTerminal};

use pinfold_agent::{Input, Launch, Origin};
use pinfold_config::Settings;

use crate::desktop::Surroundings;
pub use crate::terminal::heir::{HEIR_ARGUMENT, heir_main};

pub struct Start {
    pub launch: Launch,
    pub settings: Settings,
    pub thread: Which,
    /// It is sent at once if it has text, and otherwise begins the draft.
    pub prompt: Input,
}

/// The thread to begin with.
pub enum Which {
    Known(Origin),
    /// The user picks one of this folder's, or with `anywhere` of all.
    Pick {
        fork: bool,
        anywhere: bool,
    },
}

/// Runs until the user quits. After a signal it ends the process by that signal.
pub fn run(start: Start) -> Result<(), Box<dyn Error>> {
    let around = Surroundings::here();
    if !io::stdin().is_terminal() || !io::stdout().is_terminal() {
        return Err("the terminal UI needs a terminal for its input and output. In a script or a \
                    pipe, use `pinfold exec`"
            .into());
    }
    if around.get("TERM") == "dumb" {
        return Err("TERM is \"dumb\", and the terminal UI must move the cursor. Use another \
                    terminal, or `pinfold exec`"
            .into());
    }
    app::run(start, around)
}
