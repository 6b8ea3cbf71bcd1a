//! The folder that holds the journal, the canary's passes and the private temporary folders.

use std::fs::{self, File};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};

use pinfold_paths::PathUri;

use super::file_lists::Object;
use super::{admin, passwords, token};
use crate::windows::acl::Dacl;
use crate::windows::identity::{Installation, Opening, Sid};
use crate::windows::journal::{Journal, Machine, while_trying};

/// Not in pinfold's home, which may roam or be moved: accounts and entries belong to one machine.
pub(super) struct State(PathBuf);

impl State {
    pub fn locate() -> io::Result<Self> {
        let base = std::env::var_os("LOCALAPPDATA").map(PathBuf::from);
        let base = base.filter(|base| base.is_absolute());
        let base = base.ok_or_else(|| io::Error::other("LOCALAPPDATA does not name a folder"))?;
        let real = PathUri::from_native(&base.canonicalize()?)?.to_native()?;
        Ok(Self(real.join(r"pinfold\windows")))
    }

    pub fn folder(&self) -> &Path {
        &self.0
    }

    pub fn temporary_folders(&self) -> PathBuf {
        self.0.join("tmp")
    }

    pub fn installation(&self) -> io::Result<Installation> {
        Ok(Installation::of(&token::current_user()?, &self.0.display()))
    }

    pub fn journal(&self) -> io::Result<Journal> {
        let path = self.journal_path();
        match fs::read(&path).and_then(|bytes| Ok(serde_json::from_slice(&bytes)?)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Journal::default()),
            read => read.map_err(|cause| while_trying(format!("read {}", path.display()), cause)),
        }
    }

    /// Works on the journal while no other process does.
    pub fn edit(
        &mut self,
        work: impl FnOnce(&mut Journal, &mut Self) -> io::Result<()>,
    ) -> io::Result<()> {
        let lock = self.lock_file("journal.lock")?;
        lock.lock()?;
        work(&mut self.journal()?, self)
    }

    /// Marks a sandbox as running for as long as the file is open. The first one clears away the
    /// temporary folders of any that were killed.
    pub fn enter(&self) -> io::Result<File> {
        if let Some(_alone) = self.alone()? {
            _ = fs::remove_dir_all(self.temporary_folders());
        }
        let lock = self.lock_file("running.lock")?;
        lock.lock_shared().map(|()| lock)
    }

    /// Keeps sandboxes from starting for as long as the file is open. `None` if one is running.
    pub fn alone(&self) -> io::Result<Option<File>> {
        let lock = self.lock_file("running.lock")?;
        match lock.try_lock() {
            Err(fs::TryLockError::WouldBlock) => Ok(None),
            locked => Ok(Some(locked.map(|()| lock)?)),
        }
    }

    fn lock_file(&self, name: &str) -> io::Result<File> {
        fs::create_dir_all(&self.0)?;
        File::options().create(true).truncate(false).write(true).open(self.0.join(name))
    }

    fn journal_path(&self) -> PathBuf {
        self.0.join("journal.json")
    }
}

impl Machine for State {
    fn save(&mut self, journal: &Journal) -> io::Result<()> {
        let new = self.0.join("journal.new");
        let mut file = File::create(&new)?;
        file.write_all(&serde_json::to_vec(journal)?)?;
        file.sync_all()?;
        drop(file);
        fs::rename(new, self.journal_path())
    }

    fn read_list(&mut self, path: &PathUri) -> io::Result<Dacl> {
        Object::open(path)?.list()
    }

    fn write_list(&mut self, path: &PathUri, list: &Dacl, down_the_tree: bool) -> io::Result<()> {
        Object::open(path)?.set_list(list, down_the_tree)
    }

    fn new_password(&mut self) -> io::Result<(String, Vec<u8>)> {
        let password = passwords::generate()?;
        passwords::seal(&password).map(|sealed| (password, sealed))
    }

    fn group_sid(&mut self, of: Option<Opening>) -> io::Result<Sid> {
        let owner = self.installation()?;
        admin::local_sid(&of.map_or_else(|| owner.group(), |opening| owner.group_for(opening)))
    }
}
