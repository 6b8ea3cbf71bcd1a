//! The live rows, from the top: the end of the reply, running commands, the turn's progress or a
//! question, what waits to be sent, the composer, and the status line.

use std::time::Duration;

use ratatui_core::style::Style;
use ratatui_core::text::Span;

use super::App;
use crate::composer::Layout;
use crate::scribe::apart;
use crate::terminal::Frame;
use crate::text::{self, Row, span};
use crate::view::status::{self, Status};
use crate::view::{self, MARGIN};

const SPINNER: [&str; 10] = ["⠋", "⠙", "⠹", "⠸", "⠼", "⠴", "⠦", "⠧", "⠇", "⠏"];
const SPIN_EVERY: Duration = Duration::from_millis(100);
const MOST_RUNNING: usize = 3;
const MOST_WAITING: usize = 3;
/// A lower window gets no padding.
const ROOMY: usize = 12;

impl App {
    pub(super) fn frame(&mut self) -> Frame {
        let (look, height) = (self.look(), self.screen.height().saturating_sub(1).max(1));
        if let Some((picker, _)) = &self.picker {
            self.questions.cover();
            return picker.frame(height, look);
        }
        let asking = self.questions.is_open();
        let (composer, caret) = match asking && self.composer.draft.is_empty() {
            true => (Vec::new(), None),
            false => self.composer_rows(height, asking),
        };
        let footer = self.footer(height.saturating_sub(composer.len() + 1));
        let gap = (height >= ROOMY).then(Row::default);
        let room =
            height.saturating_sub(composer.len() + footer.len() + usize::from(gap.is_some()));

        let mut above = Vec::new();
        if self.backlog.is_empty() {
            above.extend(self.preview.iter().map(|row| text::clip(&row.spans, look.width)));
        }
        if !asking || self.questions.is_about_connection() {
            above.extend(self.running_rows());
        }
        if asking {
            above.extend(apart(self.question_rows(room.saturating_sub(1))));
        } else {
            above.extend(apart([self.progress_rows(), self.waiting_rows()].concat()));
        }
        above.drain(..above.len().saturating_sub(room));

        let steady = above.is_empty();
        above.extend(gap);
        let caret = caret.map(|(row, column)| (above.len() + row, column));
        Frame { rows: [above, composer, footer].concat(), caret, steady }
    }

    fn composer_rows(&self, height: usize, asking: bool) -> (Vec<Row>, Option<(usize, usize)>) {
        let (look, draft) = (self.look(), &self.composer.draft);
        let (theme, width) = (look.theme, look.narrower(MARGIN).width);
        let most = if asking { 1 } else { height / 2 };
        let (mut rows, (mut row, column)) = Layout::new(draft, width).window(most, theme.accent());
        if draft.is_empty() {
            let words = match self.is_busy() {
                true => "Type to steer this turn",
                false => "Ask for anything · / commands · @ files · ! shell",
            };
            rows = vec![text::clip(&[span(words, theme.quiet())], width)];
        }
        let marker = match draft.text().starts_with('!') {
            true => span("$ ", theme.warning().bold()),
            false => span("› ", theme.accent().bold()),
        };
        rows = text::marked(marker, rows);
        if height >= ROOMY {
            rows = [vec![Row::default()], rows, vec![Row::default()]].concat();
            row += 1;
        }
        (view::banded(rows, look), Some((row, MARGIN + column)))
    }

    fn footer(&self, room: usize) -> Vec<Row> {
        let (look, session) = (self.look(), self.session.as_ref());
        if let Some(list) = &self.completion.list {
            return list.list(room, look);
        }
        if let Some(hint) = self.hint {
            return vec![text::clip(
                &[Span::raw("  "), span(hint, look.theme.warning())],
                look.width,
            )];
        }
        let context = session.and_then(|session| match &session.context {
            Some(context) => Some(status::context(context)),
            None => (!session.has_turns).then(|| "100% context left".to_owned()),
        });
        let place = session.map(|session| &session.info.place);
        let background_commands = session.map_or(0, |session| session.background.len());
        vec![Status { model: &self.model, place, context, background_commands }.row(look)]
    }

    fn running_rows(&self) -> Vec<Row> {
        let running = self.session.iter().flat_map(|session| session.running.values());
        let shown = running.rev().map(|detail| view::item::running(detail, self.look()));
        let newest: Vec<_> = shown.filter(|rows| !rows.is_empty()).take(MOST_RUNNING).collect();
        newest.into_iter().rev().flat_map(apart).collect()
    }

    fn progress_rows(&mut self) -> Vec<Row> {
        let Some(turn) = self.session.as_ref().and_then(|session| session.turn.as_ref()) else {
            return Vec::new();
        };
        let (look, age) = (self.look(), turn.started.elapsed());
        let thought = turn.reasoning.lines().rfind(|line| !line.trim().is_empty());
        let activity = match thought {
            _ if turn.interrupted => "Stopping",
            _ if turn.compacting => "Summarising",
            Some(_) => "Thinking",
            None => "Working",
        };
        let spinner = SPINNER[(age.as_millis() / SPIN_EVERY.as_millis()) as usize % SPINNER.len()];
        let progress = [
            span(format!("{spinner} "), look.theme.accent()),
            span(activity, Style::new().bold()),
            span(format!(" {} · esc interrupts", status::duration(age)), look.theme.quiet()),
        ];
        let mut rows = vec![text::clip(&progress, look.width)];
        if let Some(thought) = thought {
            let words = span(
                text::last_bytes(thought, 2000).replace("**", ""),
                look.theme.quiet().italic(),
            );
            let last = text::wrap(&[words], look.narrower(MARGIN).width).pop();
            rows.extend(text::indent(last.into_iter().collect(), MARGIN));
        }
        self.draw_within(SPIN_EVERY);
        rows
    }

    fn waiting_rows(&self) -> Vec<Row> {
        let look = self.look();
        let row = |words: String| {
            text::clip(&[span(format!("  ↳ {words}"), look.theme.quiet())], look.width)
        };
        let mut rows: Vec<_> =
            self.outbox.prompts().take(MOST_WAITING).map(|draft| row(draft.summary())).collect();
        let more = self.outbox.prompts().count() - rows.len();
        rows.extend((more > 0).then(|| row(format!("and {more} more"))));
        rows
    }
}
