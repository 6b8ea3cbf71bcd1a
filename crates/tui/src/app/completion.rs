//! The list under the composer, for a word that begins with `/` or `@`.

use crossterm::event::{KeyCode, KeyEvent};

use super::App;
use super::commands::COMMANDS;
use crate::picker::{Picker, Typing};

const MOST_FILES: usize = 30;

#[derive(Default)]
pub struct Completion {
    /// The word that the list is for.
    word: String,
    pub list: Option<Picker>,
    /// One search runs at a time, and the next is for whatever the word has become.
    searching: bool,
}

impl App {
    /// Brings the list up to date with the draft.
    pub(super) fn complete(&mut self) {
        let draft = &self.composer.draft;
        // The arrow keys go on through the history past an entry such as `/diff`.
        let word = if self.composer.history.is_showing(draft) { "" } else { draft.word() };
        if self.completion.word == word {
            return;
        }
        word.clone_into(&mut self.completion.word);
        if word.starts_with('@') {
            return self.search_files();
        }
        let matching = COMMANDS.iter().filter(|command| command.name.starts_with(word));
        let list = Picker::new(
            "",
            Typing::Elsewhere,
            matching.map(|command| (command.name, command.summary)),
        );
        let is_command = word.starts_with('/') && draft.text() == word && !list.options.is_empty();
        self.completion.list = is_command.then_some(list);
    }

    pub(super) fn search_files(&mut self) {
        let word = self.completion.word.clone();
        if self.session.is_none() || self.completion.searching || !word.starts_with('@') {
            return;
        }
        self.completion.searching = true;
        let query = word[1..].to_owned();
        self.query(
            |thread| async move { thread.find_files(&query, MOST_FILES).await },
            move |app, found| {
                app.completion.searching = false;
                if app.completion.word != word {
                    return app.search_files();
                }
                let paths = found.inspect_err(|why| app.complain(why)).unwrap_or_default();
                let list = Picker::new(
                    "",
                    Typing::Elsewhere,
                    paths.into_iter().map(|path| (path, String::new())),
                );
                app.completion.list = Some(list).filter(|list| !list.options.is_empty());
            },
        );
    }

    pub(super) fn completion_takes(&mut self, key: KeyEvent) -> bool {
        let Some(list) = &mut self.completion.list else { return false };
        let Some(picked) = list.picked().map(|picked| picked.text) else { return false };
        let is_file = self.completion.word.starts_with('@');
        match key.code {
            KeyCode::Esc => {}
            KeyCode::Enter if !is_file && key.modifiers.is_empty() => {
                self.composer.draft.replace_word(&picked);
                self.submit();
            }
            KeyCode::Tab | KeyCode::Enter if key.modifiers.is_empty() => {
                self.composer.draft.replace_word(&match picked.contains(char::is_whitespace) {
                    true => format!("\"{picked}\" "),
                    false => picked + " ",
                });
            }
            _ => return list.steer(key),
        }
        self.completion.list = None;
        true
    }
}
