//! What a thread's handle and its worker share: the state of the turn, the open questions, and
//! the way to the front end.

use std::collections::HashMap;
use std::mem;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{mpsc, oneshot, watch};

use crate::threads::Recorder;
use crate::{
    ApprovalId, Decision, Detail, Event, Input, Item, ItemId, Question, Rejected, ThreadInfo,
    TurnId,
};

const MAX_WAITING_INPUTS: usize = 64;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Activity {
    Idle,
    Working { takes_input: bool },
    Stopping,
}

struct State {
    activity: Activity,
    turn: TurnId,
    /// What the user has written since the turn's last request.
    steering: Vec<Input>,
    questions: HashMap<ApprovalId, OpenQuestion>,
    info: ThreadInfo,
}

struct OpenQuestion {
    offered: Vec<Decision>,
    answer: oneshot::Sender<Decision>,
}

pub(crate) struct Link {
    events: mpsc::Sender<Event>,
    state: watch::Sender<State>,
    items: AtomicU64,
    approvals: AtomicU64,
    pub recorder: Recorder,
}

/// The worker's side.
impl Link {
    pub fn new(
        events: mpsc::Sender<Event>,
        info: ThreadInfo,
        recorder: Recorder,
        (last_turn, next_item): (TurnId, ItemId),
    ) -> Self {
        let state = watch::Sender::new(State {
            activity: Activity::Idle,
            turn: last_turn,
            steering: Vec::new(),
            questions: HashMap::new(),
            info,
        });
        Self { events, state, items: next_item.0.into(), approvals: 0.into(), recorder }
    }

    /// Waits while the front end is behind, so a slow one holds the turn up and no queue grows.
    /// What the front end hears of is already in the thread's file.
    pub async fn emit(&self, event: Event) {
        self.recorder.note(&event, ItemId(self.items.load(Ordering::Relaxed)));
        // A front end that has gone is noticed by `interrupted`.
        if let Some(trouble) = self.recorder.take_trouble() {
            let _ = self.events.send(Event::Notice(trouble)).await;
        }
        let _ = self.events.send(event).await;
    }

    /// As [`Self::emit`], from a thread that is not the runtime's own.
    pub fn emit_blocking(&self, event: Event) {
        let _ = self.events.blocking_send(event);
    }

    pub fn new_id(&self) -> ItemId {
        ItemId(self.items.fetch_add(1, Ordering::Relaxed))
    }

    /// Reports an item that took no time.
    pub async fn complete(&self, detail: Detail) {
        self.emit(Event::ItemCompleted(Item { id: self.new_id(), detail })).await;
    }

    /// Changes what front ends show about the thread.
    pub async fn announce(&self, change: impl FnOnce(&mut ThreadInfo)) {
        self.update(|state| change(&mut state.info));
        self.emit(Event::Changed(self.info())).await;
    }

    /// Waits for the user's answer, which is no if the turn is interrupted or nobody is there.
    pub async fn ask(&self, question: Question) -> Decision {
        let approval = ApprovalId(self.approvals.fetch_add(1, Ordering::Relaxed));
        let offered = question.choices.iter().map(|choice| choice.decision).collect();
        let (answer, answered) = oneshot::channel();
        self.update(|state| state.questions.insert(approval, OpenQuestion { offered, answer }));
        self.emit(Event::ApprovalAsked { approval, question }).await;
        let decision = tokio::select! {
            biased;
            () = self.interrupted() => Decision::Deny,
            answer = answered => answer.unwrap_or(Decision::Deny),
        };
        self.update(|state| state.questions.remove(&approval));
        self.emit(Event::ApprovalSettled { approval, decision }).await;
        decision
    }

    pub fn is_interrupted(&self) -> bool {
        self.state.borrow().activity == Activity::Stopping || self.events.is_closed()
    }

    /// Returns once the turn is to stop: on request, or because nobody is listening any more.
    pub async fn interrupted(&self) {
        let mut state = self.state.subscribe();
        let stopping = async { drop(state.wait_for(|it| it.activity == Activity::Stopping).await) };
        tokio::select! {
            () = stopping => {}
            () = self.events.closed() => {}
        }
    }

    pub fn take_steering(&self) -> Vec<Input> {
        self.update(|state| mem::take(&mut state.steering))
    }

    /// Takes no more input for this turn, unless some is already waiting. Says whether it is.
    pub fn has_steering_or_closes(&self) -> bool {
        self.update(|state| {
            let is_waiting = !state.steering.is_empty();
            if let Activity::Working { takes_input } = &mut state.activity {
                *takes_input = is_waiting;
            }
            is_waiting
        })
    }

    /// Returns the input that came too late.
    pub fn become_idle(&self) -> Vec<Input> {
        self.update(|state| {
            state.activity = Activity::Idle;
            mem::take(&mut state.steering)
        })
    }

    fn update<T>(&self, change: impl FnOnce(&mut State) -> T) -> T {
        let mut result = None;
        self.state.send_modify(|state| result = Some(change(state)));
        result.expect("the change has run")
    }
}

/// The handle's side.
impl Link {
    pub fn info(&self) -> ThreadInfo {
        self.state.borrow().info.clone()
    }

    /// The turn that is running, or else the last one.
    pub fn turn(&self) -> TurnId {
        self.state.borrow().turn
    }

    pub fn is_idle(&self) -> bool {
        self.state.borrow().activity == Activity::Idle
    }

    pub fn begin_turn(&self, takes_input: bool) -> Result<(), Rejected> {
        self.update(|state| {
            if state.activity != Activity::Idle {
                return Err(Rejected::Busy);
            }
            state.activity = Activity::Working { takes_input };
            state.turn = state.turn.next();
            Ok(())
        })
    }

    pub fn steer(&self, input: Input) -> Result<(), Rejected> {
        self.update(|state| {
            if state.activity != (Activity::Working { takes_input: true }) {
                return Err(Rejected::NothingToSteer);
            }
            if state.steering.len() >= MAX_WAITING_INPUTS {
                return Err(Rejected::Busy);
            }
            state.steering.push(input);
            Ok(())
        })
    }

    pub fn answer(&self, approval: ApprovalId, decision: Decision) -> Result<(), Rejected> {
        self.update(|state| {
            let question = state.questions.get(&approval).ok_or(Rejected::NotAsked)?;
            if decision != Decision::Deny && !question.offered.contains(&decision) {
                return Err(Rejected::NotAsked);
            }
            let question = state.questions.remove(&approval).ok_or(Rejected::NotAsked)?;
            question.answer.send(decision).map_err(|_| Rejected::NotAsked)
        })
    }

    pub fn interrupt(&self) {
        self.update(|state| {
            if state.activity != Activity::Idle {
                state.activity = Activity::Stopping;
            }
        });
    }
}
