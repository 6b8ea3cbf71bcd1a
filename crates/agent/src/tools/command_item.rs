//! A command as the front end sees it, over all of the calls that it takes.

use std::cell::Cell;

use pinfold_executor::{Error, Live, Progress, Result, State};

use crate::link::Link;
use crate::{CommandRun, CommandStatus, Detail, Event, Item, ItemId};

pub(super) const TIMED_OUT: &str = "timed out: it passed the sandbox's time limit, and was ended";
/// How much of its start, and of its end, the item of a long-running command keeps.
const KEPT_OUTPUT_BYTES: usize = 128 * 1024;

pub(super) struct CommandItem {
    id: ItemId,
    run: CommandRun,
    /// Whether the front end shows `Event::CommandOutput`.
    is_live: bool,
}

impl CommandItem {
    pub async fn start(line: String, is_live: bool, link: &Link) -> Self {
        let (output, denials) = Default::default();
        let run = CommandRun { line, output, status: CommandStatus::Running, denials };
        let started = Self { id: link.new_id(), run, is_live };
        link.emit(Event::ItemStarted(started.item())).await;
        started
    }

    /// The item that gets this command's output while a call waits, if anybody looks at it.
    pub fn audience(&self) -> Option<ItemId> {
        (self.is_live && self.is_open()).then_some(self.id)
    }

    pub fn id(&self) -> ItemId {
        self.id
    }

    /// Takes what a call found. `was_shown` says that its output went out while it waited.
    pub async fn absorb(&mut self, now: &Progress, was_shown: bool, link: &Link) {
        if !self.is_open() {
            return;
        }
        let text = now.output.to_string();
        append_bounded(&mut self.run.output, &text);
        let known = self.run.denials.clone();
        self.run.denials.extend(now.denials.iter().filter(|one| !known.contains(one)).cloned());
        if self.is_live && !was_shown && !text.is_empty() {
            link.emit(Event::CommandOutput { item: self.id, text }).await;
        }
    }

    /// Keeps the output of a run that was denied something, and marks where the next one starts.
    pub async fn begin_again(&mut self, link: &Link) {
        const MARK: &str = "\n[run again with more access]\n";
        append_bounded(&mut self.run.output, MARK);
        self.run.denials.clear();
        if self.is_live {
            link.emit(Event::CommandOutput { item: self.id, text: MARK.to_owned() }).await;
        }
    }

    /// Reports where the command stands after a call.
    pub async fn settle(&mut self, state: State, link: &Link) {
        self.run.status = match state {
            _ if !self.is_open() => return,
            State::Running(_) => return link.emit(Event::ItemUpdated(self.item())).await,
            State::Ended(exit) => CommandStatus::Exited(exit.shell_code()),
            State::TimedOut => CommandStatus::Failed(TIMED_OUT.to_owned()),
        };
        self.complete(link).await;
    }

    pub async fn fail(&mut self, error: &Error, link: &Link) {
        if self.is_open() {
            self.run.status = CommandStatus::Failed(error.to_string());
            self.complete(link).await;
        }
    }

    async fn complete(&mut self, link: &Link) {
        link.emit(Event::ItemCompleted(self.item())).await;
        self.run.output = String::new();
    }

    fn is_open(&self) -> bool {
        self.run.status == CommandStatus::Running
    }

    fn item(&self) -> Item {
        Item { id: self.id, detail: Detail::Command(self.run.clone()) }
    }
}

/// Makes a blocking call whose output goes to `audience` as it comes. Says whether any did.
pub(super) fn showing(
    audience: Option<ItemId>,
    link: &Link,
    call: impl FnOnce(Live) -> Result<Progress>,
) -> Result<(Progress, bool)> {
    let was_shown = &Cell::new(false);
    let show = audience.map(|item| {
        move |text| {
            was_shown.set(true);
            link.emit_blocking(Event::CommandOutput { item, text });
        }
    });
    Ok((call(show.as_ref().map(|show| show as _))?, was_shown.get()))
}

fn append_bounded(all: &mut String, more: &str) {
    *all += more;
    if all.len() > 2 * KEPT_OUTPUT_BYTES {
        let head = all.floor_char_boundary(KEPT_OUTPUT_BYTES);
        let tail = all.ceil_char_boundary(all.len() - KEPT_OUTPUT_BYTES / 2);
        all.replace_range(head..tail, "\n[... output cut ...]\n");
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_session_keeps_its_start_its_end_and_one_mark() {
        let mut all = "start".to_owned();
        (0..100).for_each(|_| append_bounded(&mut all, &"€".repeat(10_000)));
        append_bounded(&mut all, "end");
        assert!(all.len() <= 2 * KEPT_OUTPUT_BYTES);
        assert!(all.starts_with("start") && all.ends_with("end"));
        assert_eq!(all.matches("output cut").count(), 1);
    }
}
