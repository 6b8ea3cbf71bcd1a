//! Asks the agent's questions, and gives it the answers.

use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent};
use pinfold_agent::{ApprovalId, Decision, Question, Request, Subject};
use ratatui_core::style::Style;

use super::App;
use super::questions::{Open, Sequel};
use crate::text::{self, Row, counted, span};
use crate::view::{self, MARGIN, question};

impl App {
    pub(super) fn asked(&mut self, id: ApprovalId, question: Question) {
        if self.settings.tui.notify_of_approvals {
            self.notify(&question::title(&question));
        }
        self.questions.open.push_back(Open::new(id, question));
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

    /// Gives the chosen answer, if nothing has followed its key by `time`.
    pub(super) fn confirm_answer(&mut self, time: Instant) {
        if let Some(decision) = self.questions.due(time) {
            self.answer(decision);
        }
    }

    /// A key has come, or else a paste. Returns whether it was used up in confirming an answer.
    pub(super) fn follows_answer(&mut self, key: Option<KeyEvent>, time: Instant) -> bool {
        self.confirm_answer(time);
        let is_enter =
            key.is_some_and(|key| key.code == KeyCode::Enter && key.modifiers.is_empty());
        let sequel = self.questions.follow(is_enter, time);
        match sequel {
            Some(Sequel::Confirms(decision)) => self.answer(decision),
            Some(Sequel::MakesText(key)) => self.composer.draft.paste(&key.to_string()),
            None => {}
        }
        matches!(sequel, Some(Sequel::Confirms(_)))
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
        if !self.backlog.is_empty() {
            self.questions.cover();
        }
        let Some(open) = self.questions.open.front_mut() else { return Vec::new() };
        open.shown.get_or_insert(now);
        let chosen = open.chosen;
        let wait = self.questions.listens_from().and_then(|from| from.checked_duration_since(now));
        let due = chosen.map(|(_, due)| due.saturating_duration_since(now));
        due.or(wait).inspect(|&wait| self.draw_within(wait));

        let (Some(session), open) = (&self.session, &self.questions.open[0]) else {
            return Vec::new();
        };
        let more = if count > 1 { format!("  1 of {count}") } else { String::new() };
        let title = [
            span(question::title(&open.question), Style::new().bold()),
            span(more, look.theme.quiet()),
        ];
        let title = text::wrap(&title, look.narrower(MARGIN).width);
        let is_lit = |decision| chosen.map_or(wait.is_none(), |(chosen, _)| chosen == decision);
        let answers = question::answers(&open.question, is_lit, look);
        let mut details = Vec::new();
        if open.printed.is_none() {
            details = question::details(&open.question, &session.info.place.workspace, look);
            if title.len() + details.len() + answers.len() >= room {
                // A low window would cut the warning and the first answers off too.
                let cut_off = answers.iter().filter(|_| answers.len() + 2 > room).cloned();
                self.questions.open[0].printed = Some(details.len());
                let whole = title.iter().cloned().chain(details.drain(..)).chain(cut_off);
                let whole = question::barred(whole.collect(), look);
                self.print(|_| whole);
            }
        }
        if let Some(rows) = self.questions.open[0].printed {
            let above = format!("It is shown in full above, in {}.", counted(rows, "line"));
            details
                .push(text::clip(&[span(above, look.theme.quiet())], look.narrower(MARGIN).width));
        }
        question::barred([title, details, vec![Row::default()], answers].concat(), look)
    }
}
