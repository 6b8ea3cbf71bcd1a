//! Carries out a plan, whole or not at all.
//!
//! All new content is written out of sight first, which is where a full disk shows. Then names
//! change, and last come the updates, which are the least likely to fail and the dearest to undo.

mod attributes;
mod names;
mod rewrite;
mod staged;

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use tempfile::TempPath;

use crate::plan::{Content, Plan, Step};
use crate::{Action, Error};
pub use names::{is_temporary, temporary};
use rewrite::Rewrite;
pub(crate) use rewrite::open_to_update;
use staged::Stager;
pub use staged::write_whole;

pub(crate) fn commit(plan: &Plan) -> Result<(), Error> {
    let mut journal = Journal::default();
    journal.run(plan).map_err(|cause| {
        let failures: Vec<Error> =
            journal.done.into_iter().rev().filter_map(|done| done.undo().err()).collect();
        if failures.is_empty() {
            cause
        } else {
            Error::NotUndone { cause: Box::new(cause), failures }
        }
    })
}

/// A change that has been made, with what it takes to reverse it.
enum Done<'a> {
    MadeFolder(PathBuf),
    Created(&'a Path),
    Moved {
        from: &'a Path,
        to: &'a Path,
    },
    /// The file waits under a temporary name, and goes for good when that is dropped.
    Deleted {
        path: &'a Path,
        aside: TempPath,
    },
    Updated {
        path: &'a Path,
        content: &'a Content,
        before: fs::Metadata,
    },
}

impl Done<'_> {
    fn undo(self) -> Result<(), Error> {
        match self {
            Done::MadeFolder(folder) => {
                fs::remove_dir(&folder).map_err(Action::Delete.failed(&folder))
            }
            Done::Created(path) => fs::remove_file(path).map_err(Action::Delete.failed(path)),
            Done::Moved { from, to } => names::rename(to, from).map_err(move_failed(to, from)),
            Done::Deleted { path, mut aside } => {
                aside.disable_cleanup(true);
                names::rename(&aside, path).map_err(move_failed(&aside, path))
            }
            Done::Updated { path, content, before } => {
                rewrite::restore(path, content, &before).map_err(Action::Update.failed(path))
            }
        }
    }
}

#[derive(Default)]
struct Journal<'a> {
    done: Vec<Done<'a>>,
    stager: Stager,
}

impl<'a> Journal<'a> {
    fn run(&mut self, plan: &'a Plan) -> Result<(), Error> {
        let mut additions = Vec::new();
        for step in &plan.steps {
            if let Step::Create { file, path } = step {
                let content =
                    plan.files[*file].content.as_ref().map_or(&[][..], |content| &content.new);
                additions.push(
                    self.stager.stage(path, content, None).map_err(Action::Create.failed(path))?,
                );
            }
        }
        let mut updates = Vec::new();
        for file in &plan.files {
            if let (Some(origin), Some(path), Some(content)) =
                (&file.origin, &file.destination, &file.content)
                && content.old != content.new
            {
                let rewrite = Rewrite::prepare(&mut self.stager, origin, path, &content.new);
                updates.push((path, content, rewrite.map_err(Action::Update.failed(path))?));
            }
        }

        let mut additions = additions.into_iter();
        for step in &plan.steps {
            match step {
                Step::Create { path, .. } => {
                    self.create(path, additions.next().expect("each was staged above"))?
                }
                Step::Delete { path } => self.delete(path)?,
                Step::Move { from, to } => self.rename(from, to)?,
            }
        }
        for (path, content, rewrite) in updates {
            let before = rewrite
                .finish(path, &content.old, &content.new)
                .map_err(Action::Update.failed(path))?;
            self.done.push(Done::Updated { path, content, before });
        }
        Ok(())
    }

    fn create(&mut self, path: &'a Path, staged: staged::Staged) -> Result<(), Error> {
        self.make_folders_above(path)?;
        staged.create(path).map_err(Action::Create.failed(path))?;
        self.done.push(Done::Created(path));
        Ok(())
    }

    fn delete(&mut self, path: &'a Path) -> Result<(), Error> {
        let aside = names::temporary(path, |aside| names::rename(path, aside))
            .map_err(Action::Delete.failed(path))?;
        self.done.push(Done::Deleted { path, aside: aside.into_temp_path() });
        Ok(())
    }

    fn rename(&mut self, from: &'a Path, to: &'a Path) -> Result<(), Error> {
        self.make_folders_above(to)?;
        match names::rename(from, to) {
            // Each writable root of a sandbox is a mount of its own.
            Err(error)
                if error.kind() == ErrorKind::CrossesDevices
                    && from.is_file()
                    && !from.is_symlink() =>
            {
                let source = File::open(from).map_err(Action::Move.failed(from))?;
                let copy = self
                    .stager
                    .stage(to, &source, Some(&source))
                    .map_err(Action::Create.failed(to))?;
                self.create(to, copy)?;
                self.delete(from)
            }
            result => result
                .map(|()| self.done.push(Done::Moved { from, to }))
                .map_err(move_failed(from, to)),
        }
    }

    fn make_folders_above(&mut self, path: &Path) -> Result<(), Error> {
        let missing: Vec<&Path> =
            path.ancestors().skip(1).take_while(|folder| !folder.is_dir()).collect();
        for folder in missing.into_iter().rev() {
            fs::create_dir(folder).map_err(Action::Create.failed(folder))?;
            self.done.push(Done::MadeFolder(folder.to_owned()));
        }
        Ok(())
    }
}

fn move_failed(from: &Path, to: &Path) -> impl Fn(io::Error) -> Error {
    |cause| Error::Move { from: from.to_owned(), to: to.to_owned(), cause }
}
