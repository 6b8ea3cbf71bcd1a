//! Questions, each answered with one key. A key that was meant for the draft must not answer one.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use pinfold_agent::{ApprovalId, Decision, Question, Subject};

use crate::view::question::key_for;

/// Keys count once a question has been on the screen for this long,
const TIME_TO_SEE: Duration = Duration::from_millis(350);
/// and the user has written nothing for this long.
const PAUSE_IN_WRITING: Duration = Duration::from_millis(1200);
/// An answer waits this long for a next letter, which would make it the start of a word.
const TIME_FOR_A_WORD: Duration = Duration::from_millis(300);

#[derive(Default)]
pub struct Questions {
    /// The first is the one that is shown.
    pub open: VecDeque<Open>,
    /// When something last went into the draft.
    pub last_written: Option<Instant>,
}

pub struct Open {
    pub id: ApprovalId,
    pub question: Question,
    pub shown: Option<Instant>,
    /// How many rows of details went into the history, if they were too tall for the window.
    pub printed: Option<usize>,
    /// The answer whose key was pressed, and when it counts.
    pub chosen: Option<(Decision, Instant)>,
}

impl Open {
    pub fn new(id: ApprovalId, question: Question) -> Self {
        Self { id, question, shown: None, printed: None, chosen: None }
    }
}

/// What the input right behind an answer's key does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Sequel {
    Confirms(Decision),
    /// The key was meant for the draft.
    MakesText(char),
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

    pub fn listens_from(&self) -> Option<Instant> {
        let seen = self.open.front()?.shown? + TIME_TO_SEE;
        Some(self.last_written.map_or(seen, |written| seen.max(written + PAUSE_IN_WRITING)))
    }

    /// Whether the key, pressed at `time`, chose an answer.
    pub fn choose(&mut self, key: char, time: Instant) -> bool {
        let listening = self.listens_from().is_some_and(|from| from <= time);
        let Some(open) = self.open.front_mut().filter(|_| listening) else { return false };
        let mut offered =
            open.question.choices.iter().map(|choice| choice.decision).chain([Decision::Deny]);
        let decision = offered.find(|&decision| key_for(decision) == key);
        open.chosen = decision.map(|decision| (decision, time + TIME_FOR_A_WORD));
        decision.is_some()
    }

    /// Takes the chosen answer, once it has waited long enough.
    pub fn due(&mut self, time: Instant) -> Option<Decision> {
        let chosen = self.open.front_mut()?.chosen.take_if(|(_, due)| *due <= time);
        chosen.map(|(decision, _)| decision)
    }

    /// Many people press Enter behind a `y`, and that must not send the draft.
    pub fn follow(&mut self, is_enter: bool, time: Instant) -> Option<Sequel> {
        let (decision, _) = self.open.front_mut()?.chosen.take()?;
        if is_enter {
            return Some(Sequel::Confirms(decision));
        }
        self.last_written = Some(time);
        Some(Sequel::MakesText(key_for(decision)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_key_answers_only_if_it_stands_alone_or_enter_follows() {
        let (subject, start) = (Subject::Connection("a:1".into()), Instant::now());
        let (item, reason, warning, denials, choices) = Default::default();
        let question = Question { item, subject, reason, warning, denials, choices };
        let open = Open { shown: Some(start), ..Open::new(ApprovalId(0), question) };
        let mut questions = Questions { open: [open].into(), last_written: None };
        let at = |milliseconds| start + Duration::from_millis(milliseconds);

        assert!(!questions.choose('n', at(100)) && !questions.choose('y', at(400)));
        assert!(questions.choose('n', at(400)) && questions.due(at(600)).is_none());
        assert_eq!(questions.follow(false, at(600)), Some(Sequel::MakesText('n')));
        assert!(questions.due(at(900)).is_none() && !questions.choose('n', at(900)));

        assert!(questions.choose('n', at(2000)));
        assert_eq!(questions.follow(true, at(2100)), Some(Sequel::Confirms(Decision::Deny)));
        assert!(questions.choose('n', at(3000)));
        assert_eq!(questions.due(at(3300)), Some(Decision::Deny));
    }
}
