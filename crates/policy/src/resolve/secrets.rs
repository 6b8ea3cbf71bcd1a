//! Hides pinfold's home, the credential stores and uncommitted `.env` files.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use super::draft::Draft;
use super::locate::Located;
use crate::git::Repository;
use crate::{Access, Error, Kind, Origin, folder, tables};

/// How many entries of a store are checked for links. Stores that hold more are caches.
const MAX_STORE_ENTRIES: usize = 1000;

impl Draft<'_> {
    /// Its config decides the next sandbox, so the rule holds even before the folder exists.
    pub fn guard_pinfold_home(&mut self, access: Access) -> Result<(), Error> {
        let Some(home) = self.site.pinfold_home() else { return Ok(()) };
        match self.restrict(&home, access, Origin::PinfoldHome)? {
            Some(located) => self.restrict_linked_files(&located, access, &Origin::PinfoldHome),
            None => {
                let located = self.locator.locate(&home)?;
                if self.policy.access(&located.uri) == Access::Write {
                    self.insert(located, access, Origin::PinfoldHome);
                }
                Ok(())
            }
        }
    }

    pub fn hide_credentials(&mut self) -> Result<(), Error> {
        let mut stores = tables::other_credential_stores(self.site);
        for (folder, names) in tables::usual_credential_stores(self.site) {
            stores.extend(self.locator.candidates(&folder, names));
        }
        for store in stores {
            if let Some(located) = self.restrict(&store, Access::Deny, Origin::Credentials)? {
                self.restrict_linked_files(&located, Access::Deny, &Origin::Credentials)?;
            }
        }
        if is_linux_root() {
            self.hide_system_secrets()?;
        }
        self.site.home.as_ref().map_or(Ok(()), |home| self.hide_ssh(&home.join(".ssh")))
    }

    fn hide_system_secrets(&mut self) -> Result<(), Error> {
        let settings = self.locator.locate(Path::new(tables::SYSTEM_SETTINGS))?;
        // Whoever grants writing there wants packages and users to be added, which takes these.
        if self.policy.access(&settings.uri) == Access::Write {
            return Ok(());
        }
        for name in tables::SYSTEM_SECRETS {
            self.restrict(&settings.path.join(name), Access::Deny, Origin::Credentials)?;
        }
        self.policy.system_changed = settings.path.metadata().and_then(|it| it.modified()).ok();
        Ok(())
    }

    /// Dotfile managers fill a store with links to files that lie elsewhere.
    fn restrict_linked_files(
        &mut self,
        store: &Located,
        access: Access,
        origin: &Origin,
    ) -> Result<(), Error> {
        for (path, is_link) in self.entries(store, origin) {
            if is_link && path.is_file() {
                self.restrict(&path, access, origin.clone())?;
            }
        }
        Ok(())
    }

    fn hide_ssh(&mut self, folder: &Path) -> Result<(), Error> {
        let Some(store) = self.restrict(folder, Access::Deny, Origin::Credentials)? else {
            return Ok(());
        };
        let around = self.policy.access_around(&store.uri);
        for (path, is_link) in self.entries(&store, &Origin::Credentials) {
            let name = path.file_name().unwrap_or_default().as_encoded_bytes();
            if !tables::is_public_ssh_file(name) {
                if is_link && path.is_file() {
                    self.restrict(&path, Access::Deny, Origin::Credentials)?;
                }
            } else if is_link {
                // Only the link is shown. What it leads to keeps its own rule.
                if let Some(located) = self.restrict(&path, Access::Read, Origin::SshPublic)? {
                    let links = located.links.into_iter().map(|(link, text)| (link, text.into()));
                    self.policy.links.extend(links);
                }
            } else if around != Access::Deny {
                let located = self.locator.locate(&path)?;
                if located.kind() == Some(Kind::File) {
                    self.insert(located, Access::Read, Origin::SshPublic);
                }
            }
        }
        Ok(())
    }

    /// The paths in a store, each with whether it is a link. None if the user's rule has taken over.
    fn entries(&self, store: &Located, origin: &Origin) -> Vec<(PathBuf, bool)> {
        if store.kind() != Some(Kind::Folder) || self.policy.decide(&store.uri).origin != origin {
            return Vec::new();
        }
        folder::first_entries(&store.path, MAX_STORE_ENTRIES)
    }

    /// `shown` holds the files that were found committed earlier in the thread. They stay visible
    /// when a command edits them.
    pub fn hide_dotenv(&mut self, path: &Path, shown: &mut HashSet<PathBuf>) -> Result<(), Error> {
        let Some(located) = self.locator.locate_unless_absent(path)? else { return Ok(()) };
        // A link to a folder is a Python environment, and one to a device switches the file off.
        if located.kind() == Some(Kind::Folder)
            || located.path.starts_with("/dev") && !located.path.is_file()
        {
            return Ok(());
        }
        let repository = || located.path.parent().and_then(Repository::enclosing);
        if shown.contains(&located.path)
            || repository().is_some_and(|found| found.is_committed(&located.path))
        {
            shown.insert(located.path);
            return Ok(());
        }
        self.restrict(path, Access::Deny, Origin::Dotenv).map(drop)
    }
}

pub(super) fn is_linux_root() -> bool {
    #[cfg(target_os = "linux")]
    return rustix::process::geteuid().is_root();
    #[cfg(not(target_os = "linux"))]
    false
}
