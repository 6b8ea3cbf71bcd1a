//! What the agent says, and what becomes of it on the screen.

use std::time::{Duration, Instant};

use pinfold_agent::{Detail, Event, Input, Item, ItemId, Outcome, ThreadInfo, TurnId};

use super::App;
use crate::desktop::notify;
use crate::scribe::Entry;
use crate::text::last_bytes;
use crate::view;

/// How much of a running command's output, and of the model's reasoning, is kept for showing.
const LIVE_BYTES: usize = 16 * 1024;
/// A turn that took longer says how long.
const LONG_TURN: Duration = Duration::from_secs(30);

pub struct Turn {
    pub id: TurnId,
    pub started: Instant,
    pub interrupted: bool,
    pub compacting: bool,
    pub reasoning: String,
    /// The messages that have been previewed, and how many bytes of each. The last is streaming.
    previewed: Vec<(ItemId, usize)>,
}

impl Turn {
    pub fn new(id: TurnId) -> Self {
        let (reasoning, previewed) = Default::default();
        Self {
            id,
            started: Instant::now(),
            interrupted: false,
            compacting: false,
            reasoning,
            previewed,
        }
    }
}

fn add_to_end(kept: &mut String, more: &str) {
    kept.push_str(last_bytes(more, LIVE_BYTES));
    kept.drain(..kept.len() - last_bytes(kept, LIVE_BYTES).len());
}

impl App {
    pub(super) fn hear(&mut self, thread: &str, event: Event) {
        let Some(session) = self.session.as_mut().filter(|open| open.info.id == thread) else {
            return;
        };
        match (event, &mut session.turn) {
            (Event::ThreadStarted(info), _) => {
                info.notices.iter().for_each(|notice| self.say(view::remark, notice));
                self.describe(info);
                self.offer_set_up();
                self.search_files();
                self.flush_outbox();
            }
            (Event::Changed(info), _) => self.changed(info),
            (Event::Notice(words), _) => self.say(view::warning, words),
            (Event::Context(context), turn) => {
                session.context = Some(context);
                // A compaction that fails never completes.
                turn.iter_mut().for_each(|turn| turn.compacting = false);
            }
            (Event::TurnStarted(id), turn) => {
                session.has_turns = true;
                turn.get_or_insert_with(|| Turn::new(id));
            }
            (Event::TextPreview { item, text }, Some(turn)) => {
                match turn.previewed.last_mut() {
                    Some((streaming, length)) if *streaming == item => *length += text.len(),
                    _ => {
                        turn.previewed.push((item, text.len()));
                        turn.reasoning.clear();
                        self.scribe.add(Entry::MessageEnd);
                    }
                }
                self.scribe.add(Entry::Words(text));
            }
            (Event::ReasoningPreview { text, .. }, Some(turn)) => {
                add_to_end(&mut turn.reasoning, &text)
            }
            (Event::Retrying(retry), Some(turn)) => {
                turn.previewed.clear();
                turn.reasoning.clear();
                self.scribe.add(Entry::MessageVoid);
                self.say(view::warning, retry);
            }
            (
                Event::TextPreview { .. } | Event::ReasoningPreview { .. } | Event::Retrying(_),
                None,
            ) => {}
            (Event::ItemStarted(Item { detail: Detail::Compaction, .. }), Some(turn)) => {
                turn.compacting = true
            }
            (Event::ItemStarted(item) | Event::ItemUpdated(item), _) => self.begun(item),
            (Event::CommandOutput { item, text }, _) => {
                if let Some(Detail::Command(run)) = session.running.get_mut(&item) {
                    add_to_end(&mut run.output, &text);
                }
            }
            (Event::ItemCompleted(item), _) => self.completed(item),
            (Event::ApprovalAsked { approval, question }, _) => self.asked(approval, question),
            (Event::ApprovalSettled { approval, decision }, _) => self.settled(approval, decision),
            (Event::TurnEnded { turn, outcome, unsent, .. }, _) => {
                self.ended(turn, outcome, unsent)
            }
        }
    }

    pub(super) fn describe(&mut self, info: ThreadInfo) {
        self.model = view::status::model(&info.model, info.reasoning_effort.as_deref());
        if let Some(session) = &mut self.session {
            session.info = info;
        }
    }

    fn begun(&mut self, Item { id, mut detail }: Item) {
        let Some(session) = self.session.as_mut().filter(|open| !open.background.contains(&id))
        else {
            return;
        };
        match &mut detail {
            Detail::Command(run) => run.output = last_bytes(&run.output, LIVE_BYTES).to_owned(),
            // A plan is one item for the whole turn, and each change to it is news.
            Detail::Plan(steps) => {
                let steps = steps.clone();
                self.scribe.add(Entry::Block(Box::new(move |look| view::item::plan(&steps, look))));
            }
            _ => {}
        }
        session.running.insert(id, detail);
    }

    fn completed(&mut self, Item { id, detail }: Item) {
        let Some(session) = &mut self.session else { return };
        session.note(&detail);
        session.background.retain(|running| *running != id);
        let begun = session.running.remove(&id);
        let mut previewed = None;
        if let Some(turn) = &mut session.turn {
            turn.compacting &= detail != Detail::Compaction;
            turn.reasoning.clear();
            let place = turn.previewed.iter().position(|(message, _)| *message == id);
            previewed =
                place.map(|place| (turn.previewed.remove(place).1, place == turn.previewed.len()));
        }
        match (&detail, previewed) {
            (Detail::Message(text), Some((shown, true))) => {
                self.scribe.add(Entry::Words(text.get(shown..).unwrap_or_default().to_owned()));
                return self.scribe.add(Entry::MessageEnd);
            }
            (Detail::Message(_), Some(_)) => return,
            (Detail::Plan(_), _) if begun.as_ref() == Some(&detail) => return,
            (Detail::User { .. }, _) => self.prompt_arrived(),
            _ => {}
        }
        self.show(detail);
    }

    /// Adds an item to the history.
    pub(super) fn show(&self, detail: Detail) {
        if let Some(folder) = self.session.as_ref().map(|it| it.info.place.workspace.clone()) {
            self.print(move |look| view::item::finished(&detail, &folder, look));
        }
    }

    fn ended(&mut self, id: TurnId, outcome: Outcome, unsent: Vec<Input>) {
        let Some(session) = &mut self.session else { return };
        let took = session.turn.take_if(|turn| turn.id == id).map(|turn| turn.started.elapsed());
        let left = std::mem::take(&mut session.running).into_iter();
        let left: Vec<_> =
            left.filter(|(_, detail)| matches!(detail, Detail::Command(_))).collect();
        session.background.extend(left.iter().map(|(id, _)| *id));
        self.scribe.add(Entry::MessageEnd);
        left.into_iter().for_each(|(_, command)| self.show(command));
        if let Some(took) = took.filter(|took| *took > LONG_TURN) {
            self.say(view::remark, format!("Worked for {}", view::status::duration(took)));
        }
        let news = match &outcome {
            Outcome::Completed { answer } => answer.as_deref().or(Some("done")),
            Outcome::Interrupted => {
                self.say(view::warning, "Interrupted.");
                None
            }
            Outcome::Failed(why) => {
                self.complain(why);
                Some(why.as_str())
            }
        };
        self.hint = None;
        self.take_back(id, unsent);
        self.flush_outbox();
        if let Some(news) = news.filter(|_| self.settings.tui.notify_of_turns && !self.is_busy()) {
            self.notify(news);
        }
    }

    pub(super) fn is_busy(&self) -> bool {
        self.session.as_ref().is_some_and(|session| session.turn.is_some())
    }

    pub(super) fn notify(&mut self, news: &str) {
        let tui = self.settings.tui;
        if notify::is_due(tui.notification_condition, self.focused, self.last_key.elapsed()) {
            self.write(&notify::sequence(tui.notification_method, &self.around, news));
        }
    }
}
