//! What each key does, by who has the keyboard: a picker, a question, a completion or the composer.

use std::path::Path;
use std::time::Instant;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use pinfold_agent::{Decision, Image, MAX_PROMPT_MIB};

use super::{App, Exit};
use crate::composer::Draft;
use crate::picker::{Picker, Typing};
use crate::scribe::Entry;
use crate::terminal::Input;
use crate::terminal::input::Burst;
use crate::theme::Theme;
use crate::view::{self, MARGIN};

const QUIT_HINT: &str = "Press ctrl+c again to quit";

impl App {
    pub(super) fn read(&mut self, burst: &Burst) {
        for input in &burst.inputs {
            match input {
                Input::Key(key) if self.follows_answer(Some(*key), burst.time) => {}
                Input::Key(key) => self.key(*key, burst.time),
                Input::Paste(text) => {
                    self.follows_answer(None, burst.time);
                    self.paste(text);
                }
                Input::Resized => self.fit_window(),
                Input::Focused(focused) => self.focused = Some(*focused),
                Input::Background { light } if self.theme == Theme::Basic => {
                    self.theme = if *light { Theme::Light } else { Theme::Dark };
                    self.scribe.add(Entry::Look(self.look()));
                }
                Input::Background { .. } => {}
            }
        }
        self.complete();
        self.keep_draft();
    }

    fn key(&mut self, key: KeyEvent, time: Instant) {
        use KeyCode::{Char, Enter, Esc};
        let (hint, modifiers) = (self.hint.take(), key.modifiers);
        let control = modifiers == KeyModifiers::CONTROL;
        self.last_key = time;
        match (key.code, control) {
            #[cfg(unix)]
            (Char('z'), true) => self.lend(|_| crate::terminal::signals::stop_job()),
            _ if self.picker_takes(key) => {}
            (Char(typed), _) if modifiers.is_empty() && self.questions.choose(typed, time) => {}
            _ if self.completion_takes(key) => {}
            (Enter, _) if modifiers.is_empty() => self.submit(),
            (Esc, _) | (Char('c'), true) if self.is_busy() => self.interrupt(),
            (Esc, _) | (Char('c'), true) if self.questions.is_open() => self.answer(Decision::Deny),
            (Esc, _) => self.take_back_queue(),
            (Char('c'), true) if !self.composer.draft.is_empty() => {
                self.composer.take();
                self.hint = Some("Cleared. ↑ brings it back");
            }
            (Char('c'), true) if hint == Some(QUIT_HINT) => self.exit = Some(Exit::Quit),
            (Char('c'), true) => self.hint = Some(QUIT_HINT),
            (Char('d'), true) if self.composer.draft.is_empty() => self.exit = Some(Exit::Quit),
            (Char('g'), true) => self.edit_elsewhere(),
            (Char('l'), true) => self.screen.clear(),
            (Char('o'), true) => self.unfold(),
            (Char('r'), true) => self.search_history(),
            // Windows Terminal keeps Ctrl+V for itself.
            (Char('v'), _) if control || modifiers == KeyModifiers::ALT => self.paste_image(),
            _ => {
                self.questions.last_written = Some(time);
                self.composer.key(key, self.look().narrower(MARGIN).width);
            }
        }
    }

    fn picker_takes(&mut self, key: KeyEvent) -> bool {
        let Some((picker, _)) = &mut self.picker else { return false };
        let picked = match (key.code, key.modifiers == KeyModifiers::CONTROL) {
            (KeyCode::Esc, _) | (KeyCode::Char('c' | 'd'), true) => None,
            (KeyCode::Enter, _) if picker.picked().is_some() => picker.picked(),
            _ if picker.steer(key) => return true,
            (KeyCode::Char(_) | KeyCode::Backspace, false)
                if picker.typing == Typing::Elsewhere =>
            {
                return false;
            }
            _ => {
                if picker.typing != Typing::Elsewhere {
                    picker.edit(key);
                }
                return true;
            }
        };
        if let Some((_, then)) = self.picker.take() {
            then(self, picked);
        }
        self.flush_outbox();
        true
    }

    fn paste(&mut self, text: &str) {
        (self.hint, self.last_key) = (None, Instant::now());
        if let Some((picker, _)) =
            self.picker.as_mut().filter(|(picker, _)| picker.typing != Typing::Elsewhere)
        {
            return picker.add_typed(text);
        }
        self.questions.last_written = Some(self.last_key);
        if text.len() > MAX_PROMPT_MIB << 20 {
            return self.complain(format!(
                "That paste is over {MAX_PROMPT_MIB} MiB, and was left out. Save it as a file, and name that instead."
            ));
        }
        // A terminal that is asked to paste an image sends no text.
        if text.is_empty() {
            return self.paste_image();
        }
        match dropped_image(text).filter(|_| !self.composer.draft.text().starts_with('!')) {
            Some(image) => self.composer.draft.attach(image),
            None => self.composer.paste(text),
        }
    }

    fn unfold(&mut self) {
        match self.session.as_ref().and_then(|session| session.last_command.clone()) {
            Some(run) => self.print(move |look| view::item::unfolded(&run, look)),
            None => self.hint = Some("No command has ended yet"),
        }
    }

    fn search_history(&mut self) {
        let mut seen = std::collections::HashSet::new();
        let newest_first = self.composer.history.entries().iter().rev();
        let entries: Vec<Draft> =
            newest_first.filter(|entry| seen.insert(entry.summary())).cloned().collect();
        let options = entries.iter().map(|entry| (entry.summary(), String::new()));
        self.pick(Picker::new("Earlier prompts", Typing::Filters, options), move |app, picked| {
            if let Some(index) = picked.and_then(|picked| picked.index) {
                app.composer.take();
                app.composer.replace(entries[index].clone());
            }
        });
    }
}

/// A file that is dropped on a terminal is pasted as its whole path, quoted as a shell would need.
fn dropped_image(pasted: &str) -> Option<Image> {
    let pasted = Some(pasted.trim()).filter(|text| text.len() < 4096)?;
    let unquoted = shlex::split(pasted).filter(|words| words.len() == 1).unwrap_or_default();
    [pasted.trim_matches('"')].into_iter().chain(unquoted.iter().map(String::as_str)).find_map(
        |spelling| {
            let ending = Path::new(spelling).extension()?.to_str()?.to_lowercase();
            let path = pinfold_paths::local_path(Path::new(spelling)).ok()?;
            let is_image = matches!(&*ending, "png" | "jpg" | "jpeg" | "gif" | "webp");
            let mut input = pinfold_agent::Input::default();
            (is_image && path.is_absolute() && path.is_file()).then(|| input.attach(&path));
            input.images.pop()
        },
    )
}
