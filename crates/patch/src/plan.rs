//! Works out what a patch will do, reading files but changing none.
//!
//! Each section sees what those before it did, so a file may be named twice, under any spelling.

use std::collections::HashMap;
use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::{fs, mem};

use pinfold_paths::PathUri;

use crate::parse::{Body, Line, Section};
use crate::{Action, ChangeKind, Error, FileChange, disk, edit};

/// The most bytes that the files of all updates may have together.
const MAX_EDITED_BYTES: u64 = 256 << 20;

#[derive(Default)]
pub(crate) struct Plan {
    pub files: Vec<PlannedFile>,
    /// The changes to names, in the order of the patch.
    pub steps: Vec<Step>,
}

pub(crate) enum Step {
    /// Gives one of the plan's files its first name.
    Create {
        file: usize,
        path: PathBuf,
    },
    Delete {
        path: PathBuf,
    },
    Move {
        from: PathBuf,
        to: PathBuf,
    },
}

pub(crate) struct PlannedFile {
    /// Where it is on disk now, unless the patch adds it.
    pub origin: Option<PathBuf>,
    /// Where it ends up, unless the patch deletes it.
    pub destination: Option<PathBuf>,
    /// Absent while it is only moved or deleted.
    pub content: Option<Content>,
}

pub(crate) struct Content {
    pub old: Vec<u8>,
    pub new: Vec<u8>,
}

pub(crate) fn plan(sections: &[Section], base: &PathUri) -> Result<(Plan, Vec<FileChange>), Error> {
    let mut planner = Planner::default();
    let mut changes = Vec::new();
    let mut sections = sections.iter().peekable();
    while let Some(section) = sections.next() {
        let (path, native) = resolve(base, section.path)?;
        let (mut kind, mut moved_to) = (ChangeKind::Update, None);
        match (&section.body, sections.peek()) {
            (Body::Add(content), _) => {
                planner.add(&native, content)?;
                kind = ChangeKind::Add;
            }
            // This is how a file is written anew, and it should keep its mode like any other update.
            (Body::Delete, Some(Section { path: next, body: Body::Add(content) }))
                if next.text == section.path.text && !native.is_symlink() =>
            {
                planner.update(&native, |_| Ok(content.clone()))?;
                sections.next();
            }
            (Body::Delete, _) => {
                planner.delete(&native)?;
                kind = ChangeKind::Delete;
            }
            (Body::Update { move_to, hunks }, _) => {
                if !hunks.is_empty() {
                    planner.update(&native, |content| edit::apply(content, hunks))?;
                }
                if let Some((destination, to)) =
                    move_to.map(|line| resolve(base, line)).transpose()?
                {
                    moved_to = planner.rename(&native, &to)?.then_some(destination);
                }
            }
        }
        changes.push(FileChange { path, kind, moved_to });
    }
    Ok((planner.plan, changes))
}

fn resolve(base: &PathUri, name: Line) -> Result<(PathUri, PathBuf), Error> {
    let both =
        base.join_typed(name.text).and_then(|path| path.to_native().map(|native| (path, native)));
    both.map_err(|error| name.error(format!("{error}.")))
}

#[derive(Default)]
struct Planner {
    plan: Plan,
    /// What each name that the patch has touched holds by now: one of the plan's files, or nothing.
    names: HashMap<PathBuf, Option<usize>>,
    edited_bytes: u64,
}

impl Planner {
    fn add(&mut self, path: &Path, content: &[u8]) -> Result<(), Error> {
        let path = self.vacant(path)?;
        let file =
            self.track(&path, None, Some(Content { old: Vec::new(), new: content.to_vec() }));
        self.plan.steps.push(Step::Create { file, path });
        Ok(())
    }

    fn delete(&mut self, path: &Path) -> Result<(), Error> {
        let (path, file) = self.existing(path, Action::Delete)?;
        self.plan.files[file].destination = None;
        self.names.insert(path.clone(), None);
        self.plan.steps.push(Step::Delete { path });
        Ok(())
    }

    /// Says whether it moves at all: it may be sent to where it is.
    fn rename(&mut self, from: &Path, to: &Path) -> Result<bool, Error> {
        let stays = from == to;
        let (from, file) = self.existing(from, Action::Move)?;
        if !stays {
            let to = self.vacant(to)?;
            self.plan.files[file].destination = Some(to.clone());
            self.names.extend([(from.clone(), None), (to.clone(), Some(file))]);
            self.plan.steps.push(Step::Move { from, to });
        }
        Ok(!stays)
    }

    fn update(
        &mut self,
        path: &Path,
        edit: impl FnOnce(&[u8]) -> Result<Vec<u8>, String>,
    ) -> Result<(), Error> {
        let (mut path, mut file) = self.existing(path, Action::Update)?;
        if let Some(link) =
            self.plan.files[file].origin.as_ref().filter(|origin| origin.is_symlink())
        {
            let target = real_path(link).map_err(Action::Update.failed(&path))?;
            (path, file) = self.existing(&target, Action::Update)?;
        }
        let PlannedFile { origin, content, .. } = &mut self.plan.files[file];
        let mut charge = |bytes| {
            self.edited_bytes += bytes;
            if self.edited_bytes <= MAX_EDITED_BYTES {
                return Ok(());
            }
            let (path, limit) = (path.display(), MAX_EDITED_BYTES >> 20);
            Err(Error::TooLarge(format!(
                "with {path} it updates over {limit} MiB of files. Use a command"
            )))
        };
        let mismatch = |problem| Error::Mismatch { path: path.clone(), problem };
        if let Some(Content { new, .. }) = content {
            charge(new.len() as u64)?;
            *new = edit(&mem::take(new)).map_err(mismatch)?;
        } else {
            let failed = Action::Update.failed(&path);
            let source = disk::open_to_update(origin.as_ref().unwrap_or(&path)).map_err(&failed)?;
            let size = source.metadata().map_err(&failed)?.len();
            charge(size)?;
            let mut old = Vec::with_capacity(size as usize);
            source.take(size).read_to_end(&mut old).map_err(&failed)?;
            *content = Some(Content { new: edit(&old).map_err(mismatch)?, old });
        }
        Ok(())
    }

    /// The real path of a file or symlink that must be there by now, and its place in the plan.
    fn existing(&mut self, path: &Path, action: Action) -> Result<(PathBuf, usize), Error> {
        let (path, shadowed) = self.locate(path).map_err(action.failed(path))?;
        let refuse = |kind, problem| Err(action.failed(&path)(io::Error::new(kind, problem)));
        let file = match self.names.get(&path) {
            Some(&Some(file)) => file,
            None if !shadowed => {
                if fs::symlink_metadata(&path).map_err(action.failed(&path))?.is_dir() {
                    return refuse(
                        ErrorKind::IsADirectory,
                        "it is a folder. Name each file in it.",
                    );
                }
                self.track(&path, Some(path.clone()), None)
            }
            _ => {
                return refuse(
                    ErrorKind::NotFound,
                    "an earlier section of the patch deletes or moves it.",
                );
            }
        };
        Ok((path, file))
    }

    /// The real path of a name that must be free by now.
    fn vacant(&self, path: &Path) -> Result<PathBuf, Error> {
        let (path, shadowed) = self.locate(path).map_err(Action::Create.failed(path))?;
        let is_taken = match self.names.get(&path) {
            Some(file) => file.is_some(),
            None => !shadowed && fs::symlink_metadata(&path).is_ok(),
        };
        if is_taken {
            let problem = "it already exists. Update it, or delete it earlier in the patch.";
            return Err(Action::Create.failed(&path)(io::Error::new(
                ErrorKind::AlreadyExists,
                problem,
            )));
        }
        Ok(path)
    }

    /// Resolves the symlinks among a path's folders. Also says whether the patch has removed one
    /// of those names, so that what the disk shows below it no longer counts.
    fn locate(&self, path: &Path) -> io::Result<(PathBuf, bool)> {
        let (mut real, mut shadowed) = (PathBuf::new(), false);
        for name in path.components() {
            match self.names.get(&real) {
                Some(None) => shadowed = true,
                Some(Some(file)) if self.plan.files[*file].origin.as_ref() != Some(&real) => {
                    return Err(ErrorKind::NotADirectory.into());
                }
                _ if !shadowed && real.is_symlink() => real = real_path(&real)?,
                _ => {}
            }
            real.push(name);
        }
        Ok((real, shadowed))
    }

    fn track(&mut self, path: &Path, origin: Option<PathBuf>, content: Option<Content>) -> usize {
        let file = self.plan.files.len();
        self.plan.files.push(PlannedFile { origin, destination: Some(path.to_owned()), content });
        self.names.insert(path.to_owned(), Some(file));
        file
    }
}

/// Goes through `PathUri` to lose the `\\?\` that Windows puts in front.
fn real_path(path: &Path) -> io::Result<PathBuf> {
    PathUri::from_native(&fs::canonicalize(path)?)?.to_native()
}
