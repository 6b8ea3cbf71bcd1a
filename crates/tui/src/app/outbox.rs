//! What the user has sent and the model has not seen. It waits here while the thread starts or is
//! busy, and goes back into the draft if it cannot be delivered. Meanwhile it is kept on disk.

use std::collections::VecDeque;

use pinfold_agent::{Input, Job, Rejected, Request, TurnId};

use super::App;
use super::events::Turn;
use crate::composer::{Draft, Keeper};
use crate::view;

#[derive(Default)]
pub struct Outbox {
    /// Prompts that the agent has taken for a turn.
    taken: VecDeque<(TurnId, Draft)>,
    /// Each as it was written, and the job that it stands for, unless it is a prompt.
    queued: VecDeque<(Draft, Option<MakeJob>)>,
}

type MakeJob = Box<dyn Fn() -> Job>;

impl Outbox {
    pub fn prompts(&self) -> impl Iterator<Item = &Draft> {
        self.taken.iter().map(|(_, draft)| draft).chain(self.queued.iter().map(|(draft, _)| draft))
    }
}

impl App {
    /// Begins with what an earlier run left unsent, and with the command line's prompt.
    pub(super) fn recover_draft(&mut self, prompt: Draft) {
        const UNKEPT: &str = "A draft will not outlast this run, since it cannot be saved";
        let mailbox = self.mailbox.clone();
        let failed = move |cause| {
            mailbox.post(move |app| app.say(view::warning, format!("{UNKEPT}: {cause}")))
        };
        match self
            .settings
            .home
            .as_ref()
            .map(|home| Keeper::open(home, &self.settings.workspace, failed))
        {
            Some(Ok((keeper, left))) => {
                self.keeper = Some(keeper);
                // After a failed start, the same command is often given again.
                if left.input() != prompt.input() {
                    self.composer.draft = left;
                }
            }
            Some(Err(cause)) => self.say(view::warning, format!("{UNKEPT}: {cause}")),
            None => {}
        }
        match prompt.input().text.trim().is_empty() {
            true => self.composer.draft.prepend(&prompt),
            false => self.send_prompt(prompt),
        }
        self.keep_draft();
    }

    pub(super) fn keep_draft(&self) {
        if let Some(keeper) = &self.keeper {
            keeper.keep(self.unsent().cloned().collect());
        }
    }

    pub(super) fn unsent(&self) -> impl Iterator<Item = &Draft> {
        let written = self.composer.history.set_aside().into_iter().chain([&self.composer.draft]);
        self.outbox.prompts().chain(written).filter(|draft| !draft.is_empty())
    }

    pub(super) fn send_prompt(&mut self, prompt: Draft) {
        self.outbox.queued.push_back((prompt, None));
        self.flush_outbox();
    }

    /// `written` is what the user typed to ask for it.
    pub(super) fn send_job(&mut self, written: Draft, job: impl Fn() -> Job + 'static) {
        self.outbox.queued.push_back((written, Some(Box::new(job))));
        self.flush_outbox();
    }

    pub(super) fn flush_outbox(&mut self) {
        while let Some((draft, job)) = self.outbox.queued.front() {
            let ready = !self.opening && self.picker.is_none();
            let Some(session) = self.session.as_mut().filter(|_| ready) else { return };
            let request = match (job, &session.turn) {
                (Some(job), None) => Request::Start(job()),
                (None, None) => Request::prompt(draft.input()),
                (None, Some(turn)) if !turn.interrupted => Request::Steer(draft.input()),
                _ => return,
            };
            match session.thread.send(request) {
                Ok(id) => {
                    session.turn.get_or_insert_with(|| Turn::new(id));
                    if let Some((draft, None)) = self.outbox.queued.pop_front() {
                        self.outbox.taken.push_back((id, draft));
                    }
                    self.keep_draft();
                }
                // The end of the turn tries again.
                Err(Rejected::Busy | Rejected::NothingToSteer) if session.turn.is_some() => return,
                Err(why) => {
                    self.complain(why);
                    self.take_back_queue();
                }
            }
        }
    }

    pub(super) fn prompt_arrived(&mut self) {
        self.outbox.taken.pop_front();
        self.keep_draft();
    }

    /// The turn is over, and the model will not see `unsent`.
    pub(super) fn take_back(&mut self, turn: TurnId, unsent: Vec<Input>) {
        self.outbox.taken.retain(|(taken_for, _)| *taken_for != turn);
        unsent.into_iter().rev().for_each(|input| self.composer.draft.prepend(&input.into()));
        self.keep_draft();
    }

    pub(super) fn take_back_queue(&mut self) {
        for (draft, _) in std::mem::take(&mut self.outbox.queued).iter().rev() {
            self.composer.draft.prepend(draft);
        }
        self.keep_draft();
    }

    pub(super) fn interrupt(&mut self) {
        self.take_back_queue();
        if let Some(session) = &mut self.session
            && let Some(turn) = &mut session.turn
        {
            turn.interrupted = true;
            _ = session.thread.send(Request::Interrupt);
        }
    }
}
