//! Questions, each answered with one key. A key that was meant for the draft must not answer one.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use pinfold_agent::{ApprovalId, Decision, Question, Request, Subject};
use ratatui_core::style::Style;

use super::App;
use crate::text::{self, Row, span};
use crate::view::{self, MARGIN, question};

/// Keys count once a question has been on the screen for this long,
const TIME_TO_SEE: Duration = Duration::from_millis(350);
/// and the user has written nothing for this long.
const PAUSE_IN_WRITING: Duration = Duration::from_millis(1200);

#[derive(Default)]
pub struct Questions {
    /// The first is the one that is shown.
    open: VecDeque<Open>,
    /// When something last went into the draft.
    pub last_written: Option<Instant>,
}

struct Open {
    id: ApprovalId,
    question: Question,
    shown: Option<Instant>,
    /// Whether its details were too tall for the window, and went into the history.
    printed: bool,
}

impl Questions {
    pub fn is_open(&self) -> bool {
        !self.open.is_empty()
    }

    /// Such a question does not say which command is connecting.
    pub fn is_about_connection(&self) -> bool {
        self.open
            .front()
            .is_some_and(|open| matches!(open.question.subject, Subject::Connection(_)))
    }

    /// Something else covers the question, so it must be seen afresh.
    pub fn cover(&mut self) {
        self.open.iter_mut().for_each(|open| open.shown = None);
    }

    fn listens_from(&self) -> Option<Instant> {
        let seen = self.open.front()?.shown? + TIME_TO_SEE;
        Some(self.last_written.map_or(seen, |written| seen.max(written + PAUSE_IN_WRITING)))
    }
}

impl App {
    pub(super) fn asked(&mut self, id: ApprovalId, question: Question) {
        if self.settings.tui.notify_of_approvals {
            self.notify(&question::title(&question));
        }
        self.questions.open.push_back(Open { id, question, shown: None, printed: false });
    }

    pub(super) fn settled(&mut self, id: ApprovalId, decision: Decision) {
        let place = self.questions.open.iter().position(|open| open.id == id);
        let Some(Open { question, .. }) = place.and_then(|place| self.questions.open.remove(place))
        else {
            return;
        };
        match (
            question.choices.iter().find(|choice| choice.decision == decision),
            &question.subject,
        ) {
            (Some(choice), _) => self.say(view::remark, format!("You chose: {}", choice.label)),
            (None, Subject::Connection(target)) => {
                self.say(view::remark, format!("Denied connecting to {target}"))
            }
            (None, _) => self.say(view::remark, "Denied"),
        }
    }

    /// Whether the key, pressed at `time`, answered a question.
    pub(super) fn answers(&mut self, key: char, time: Instant) -> bool {
        let listening = self.questions.listens_from().is_some_and(|from| from <= time);
        let Some(open) = self.questions.open.front().filter(|_| listening) else { return false };
        let mut offered =
            open.question.choices.iter().map(|choice| choice.decision).chain([Decision::Deny]);
        let decision = offered.find(|&decision| question::key_for(decision) == key);
        decision.inspect(|&decision| self.answer(decision)).is_some()
    }

    pub(super) fn answer(&mut self, decision: Decision) {
        let (Some(session), Some(open)) = (&self.session, self.questions.open.front()) else {
            return;
        };
        let approval = open.id;
        // If it has just lapsed, the agent says so next.
        if session.thread.send(Request::Answer { approval, decision }).is_ok() {
            self.settled(approval, decision);
        }
    }

    /// The first question, in about `room` rows.
    pub(super) fn question_rows(&mut self, room: usize) -> Vec<Row> {
        let (look, count, now) = (self.look(), self.questions.open.len(), Instant::now());
        let Some(open) = self.questions.open.front_mut() else { return Vec::new() };
        open.shown.get_or_insert(now);
        let wait = self.questions.listens_from().and_then(|from| from.checked_duration_since(now));
        wait.inspect(|&wait| self.draw_within(wait));

        let open = &self.questions.open[0];
        let more = if count > 1 { format!("  1 of {count}") } else { String::new() };
        let title = [
            span(question::title(&open.question), Style::new().bold()),
            span(more, look.theme.quiet()),
        ];
        let title = text::wrap(&title, look.narrower(MARGIN).width);
        let answers = question::answers(&open.question, wait.is_none(), look);
        let workspace = self.session.as_ref().map(|session| &session.info.place.workspace);
        let mut details = if open.printed {
            Vec::new()
        } else {
            question::details(&open.question, workspace, look)
        };
        if open.printed || title.len() + details.len() + answers.len() >= room {
            if !std::mem::replace(&mut self.questions.open[0].printed, true) {
                let whole = question::barred([title.clone(), details].concat(), look);
                self.print(|_| whole);
            }
            let above = span("It is shown in full above.", look.theme.quiet());
            details = vec![text::clip(&[above], look.narrower(MARGIN).width)];
        }
        question::barred([title, details, vec![Row::default()], answers].concat(), look)
    }
}
