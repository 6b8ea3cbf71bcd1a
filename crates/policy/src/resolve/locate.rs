//! Follows a path to the real one, and notes each symbolic link on the way.

use std::collections::HashMap;
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io::{self, ErrorKind};
use std::path::{Component, Path, PathBuf};

use pinfold_paths::PathUri;

#[cfg(windows)]
use super::drive::{is_mount_point, on_disk};
#[cfg(target_os = "macos")]
use super::volume::on_disk;
use crate::{Error, Found, Identity, Kind, folder};

/// As many links as Linux follows in one look-up.
const MAX_LINKS: usize = 40;

#[derive(Clone, Debug)]
pub(super) struct Located {
    pub path: PathBuf,
    pub uri: PathUri,
    pub found: Found,
    /// Each link that was followed, with its text.
    pub links: Vec<(PathUri, PathBuf)>,
    /// The folder that could not be searched, when that is why the path counts as missing.
    pub blocked_at: Option<PathBuf>,
}

impl Located {
    pub fn kind(&self) -> Option<Kind> {
        match self.found {
            Found::Present { kind, .. } => Some(kind),
            Found::Missing { .. } => None,
        }
    }

    /// Fails if it was reached through a link in one of the `editable` places.
    pub fn check_links(&self, editable: &[PathUri]) -> Result<(), Error> {
        match self.links.iter().find(|(link, _)| editable.iter().any(|root| root.contains(link))) {
            Some((link, _)) => Err(Error::EditableLink {
                link: link.to_native().unwrap_or_default(),
                target: self.path.clone(),
            }),
            None => Ok(()),
        }
    }
}

#[derive(Clone)]
enum Entry {
    Present(Kind, Identity),
    Link(PathBuf),
    Missing,
    Blocked,
}

/// Remembers what it has seen, so that paths with a common start share their look-ups.
#[derive(Default)]
pub(super) struct Locator {
    seen: HashMap<OsString, Entry>,
    /// The names in a folder, or `None` if it cannot be listed.
    listed: HashMap<OsString, Option<Vec<OsString>>>,
    #[cfg(any(target_os = "macos", windows))]
    on_disk: HashMap<PathBuf, Option<PathBuf>>,
}

impl Locator {
    /// Those of the relative paths that may exist in `base`. One listing rules out most of them,
    /// for much less than a look-up of each.
    pub fn candidates(&mut self, base: &Path, relative: &[&str]) -> Vec<PathBuf> {
        let names = self.listed.entry(base.into()).or_insert_with(|| {
            let mut names = Vec::new();
            match folder::list(&base.join("."), |name, _| names.push(name.to_owned())) {
                Err(error) if error.kind() != ErrorKind::NotFound => None,
                _ => Some(names),
            }
        });
        let possible = |path: &&&str| {
            let first = path.split_once('/').map_or(**path, |(first, _)| first);
            names
                .as_ref()
                .is_none_or(|names| names.iter().any(|name| name.eq_ignore_ascii_case(first)))
        };
        relative.iter().filter(possible).map(|path| base.join(path)).collect()
    }

    /// As [`Self::locate`], but answers in one call for the many built-in names that are absent.
    pub fn locate_unless_absent(&mut self, path: &Path) -> Result<Option<Located>, Error> {
        // Without a final separator, which would ask for a folder.
        let bare = path.components().as_path();
        let is_absent = match self.look(bare) {
            Ok(Entry::Present(..) | Entry::Blocked) => false,
            Ok(Entry::Link(_)) => {
                fs::metadata(bare).is_err_and(|error| error.kind() != ErrorKind::PermissionDenied)
            }
            Ok(Entry::Missing) | Err(_) => true,
        };
        if is_absent { Ok(None) } else { self.locate(path).map(Some) }
    }

    pub fn locate(&mut self, path: &Path) -> Result<Located, Error> {
        self.follow(path).map_err(|cause| Error::Unreadable { path: path.to_owned(), cause })
    }

    fn follow(&mut self, path: &Path) -> io::Result<Located> {
        let mut real = PathBuf::new();
        let mut links = Vec::new();
        let mut rest = path.to_owned();
        'restart: loop {
            let mut components = rest.components();
            while let Some(component) = components.next() {
                match component {
                    Component::CurDir => {}
                    Component::ParentDir => _ = real.pop(),
                    Component::Prefix(_) => real.push(component),
                    Component::RootDir => {
                        real.push(component);
                        // A drive letter may stand for a folder or a share.
                        #[cfg(windows)]
                        self.respell(&mut real);
                    }
                    Component::Normal(name) => {
                        real.push(name);
                        if let Entry::Link(text) = self.look(&real)? {
                            if links.len() == MAX_LINKS {
                                return Err(io::Error::other("its symbolic links form a loop"));
                            }
                            rest = text.join(components.as_path());
                            links.push((PathUri::from_native(&real)?, text));
                            real.pop();
                            continue 'restart;
                        }
                        #[cfg(any(target_os = "macos", windows))]
                        self.respell(&mut real);
                    }
                }
            }
            return self.describe(real, links);
        }
    }

    /// Another spelling of a name would make another rule, and one that the system might not match.
    #[cfg(any(target_os = "macos", windows))]
    fn respell(&mut self, path: &mut PathBuf) {
        let on_disk = self.on_disk.entry(path.clone()).or_insert_with(|| on_disk(path));
        if let Some(on_disk) = on_disk {
            path.clone_from(on_disk);
        }
    }

    fn describe(&mut self, path: PathBuf, links: Vec<(PathUri, PathBuf)>) -> io::Result<Located> {
        let mut blocked = false;
        for place in path.ancestors() {
            let found = match self.look(place)? {
                Entry::Present(kind, identity) if place == path => {
                    Found::Present { kind, identity }
                }
                Entry::Present(..) => {
                    Found::Missing { nearest_existing: PathUri::from_native(place)? }
                }
                entry => {
                    blocked = matches!(entry, Entry::Blocked);
                    continue;
                }
            };
            let blocked_at = blocked.then(|| place.to_owned());
            return Ok(Located {
                uri: PathUri::from_native(&path)?,
                path,
                found,
                links,
                blocked_at,
            });
        }
        Err(ErrorKind::NotFound.into())
    }

    fn look(&mut self, path: &Path) -> io::Result<Entry> {
        if let Some(entry) = self.seen.get(path.as_os_str()) {
            return Ok(entry.clone());
        }
        let entry = match fs::symlink_metadata(path) {
            #[cfg(windows)]
            Ok(metadata) if metadata.is_symlink() && is_mount_point(path) => {
                Entry::Present(Kind::Folder, identity(&metadata))
            }
            Ok(metadata) if metadata.is_symlink() => Entry::Link(fs::read_link(path)?),
            Ok(metadata) if metadata.is_dir() => Entry::Present(Kind::Folder, identity(&metadata)),
            Ok(metadata) => Entry::Present(Kind::File, identity(&metadata)),
            Err(error) => match error.kind() {
                ErrorKind::NotFound | ErrorKind::NotADirectory => Entry::Missing,
                ErrorKind::PermissionDenied => Entry::Blocked,
                _ => return Err(error),
            },
        };
        self.seen.insert(path.into(), entry.clone());
        Ok(entry)
    }
}

#[cfg(unix)]
fn identity(metadata: &Metadata) -> Identity {
    use std::os::unix::fs::MetadataExt;
    // On Linux, `births` dates the paths that need it.
    let born = metadata.created().ok().filter(|_| cfg!(not(target_os = "linux")));
    Identity { device: metadata.dev(), inode: metadata.ino(), born }
}

#[cfg(not(unix))]
fn identity(metadata: &Metadata) -> Identity {
    Identity { born: metadata.created().ok(), ..Identity::default() }
}
