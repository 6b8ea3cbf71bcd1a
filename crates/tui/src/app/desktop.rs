//! What takes another of the user's programs: the clipboard and the editor.

use std::sync::Arc;
use std::time::Duration;

use pinfold_agent::Image;

use super::App;
use crate::composer::editor;
use crate::desktop::clipboard::{self, Copied};
use crate::desktop::{Programs, image};
use crate::view;

impl App {
    fn programs(&self) -> Programs {
        let here = self.session.iter().filter(|_| self.launch.executor.is_none());
        let roots = here.flat_map(|session| &session.info.place.writable_roots);
        // Full access makes everything writable, and then nothing is to be gained.
        let roots =
            roots.filter_map(|root| root.to_native().ok()).filter(|it| it.parent().is_some());
        let workspace = Some(self.settings.workspace.clone()).filter(|it| it.parent().is_some());
        Programs::new(&self.around, &Vec::from_iter(roots.chain(workspace)))
    }

    pub(super) fn paste_image(&mut self) {
        let (sources, programs) = (image::sources(&self.around), self.programs());
        let read = move || {
            Image::from_bytes(image::paste(&sources, &programs)?)
                .map_err(|what| format!("The pasted image {what}"))
        };
        self.off_thread(read, |app, image| match image {
            Ok(image) => {
                app.composer.draft.attach(image);
                app.keep_draft();
            }
            Err(why) => app.say(view::warning, why),
        });
    }

    pub(super) fn edit_elsewhere(&mut self) {
        let Some(home) = self.settings.home.clone() else {
            return self
                .complain("pinfold has no home for the editor's file. Set HOME or PINFOLD_HOME");
        };
        let mut input = self.composer.draft.input();
        match self.lend(|app| editor::edit(&input.text, &home, &app.around, &app.programs())) {
            Ok(text) => {
                input.text = text;
                self.composer.replace(input.into());
            }
            Err(error) => self.complain(format!("The draft is as it was: {error}")),
        }
        self.draw_within(Duration::ZERO);
    }

    pub(super) fn copy(&mut self) {
        let Some(text) = self.session.as_ref().and_then(|session| session.last_message.clone())
        else {
            return self.say(view::remark, "There is no reply to copy yet.");
        };
        let (clipboard, routes) = (Arc::clone(&self.clipboard), clipboard::routes(&self.around));
        let programs = self.programs();
        let copy = move || pinfold_process::lock(&clipboard).copy(&text, &routes, &programs);
        self.off_thread(copy, |app, copied| match copied {
            Copied::Clipboard => app.say(view::success, "Copied the last reply."),
            Copied::TmuxBuffer => app.say(view::success, "Copied the last reply to tmux's buffer."),
            Copied::Unconfirmed(sequence) => {
                app.write(&sequence);
                app.say(
                    view::remark,
                    "Asked the terminal to copy the last reply, but could not confirm it.",
                );
            }
            Copied::TooLong => app.complain(
                "Nothing was copied: the reply is too long for the terminal's clipboard.",
            ),
        });
    }
}
