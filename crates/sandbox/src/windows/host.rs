//! What the planner needs to know about a Windows machine.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;

use pinfold_paths::PathUri;
use pinfold_policy::Kind;

use super::acl::Ace;
use super::identity::{Opening, Sid};

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct WindowsHost {
    pub(super) user: Sid,
    pub(super) setup: Setup,
    pub home: Option<Home>,
    /// Where the journal and the passwords are.
    pub(super) state_folder: Option<PathUri>,
    /// pinfold's binary.
    pub(super) program: Option<PathUri>,
    /// The folders that Windows lets every account read.
    pub(super) system_folders: Vec<PathUri>,
    /// The entries that earlier policies left.
    pub(super) applied: Vec<(PathUri, Ace)>,
    /// The group of each opening that set-up has made.
    pub(super) openings: BTreeMap<Opening, Sid>,
    /// What `SSH_AUTH_SOCK` names.
    pub(super) ssh_agent: Option<String>,
}

/// How far `pinfold sandbox setup` has come.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Setup {
    Absent,
    Unfinished,
    /// The journal cannot be read, for this reason.
    Unknown(String),
    Ready {
        group: Sid,
        proxy_port: Option<u16>,
    },
}

/// The user's profile folder.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Home {
    pub(super) path: PathUri,
    /// What lies directly in it, apart from links.
    pub(super) contents: Vec<(PathUri, Kind)>,
}

impl Home {
    /// Lists `folder`, which the plan will know as `path`.
    pub fn list(folder: &Path, path: PathUri) -> io::Result<Self> {
        let describe = |entry: std::fs::DirEntry| {
            let kind = entry.file_type().ok().filter(|kind| !kind.is_symlink())?;
            let kind = if kind.is_dir() { Kind::Folder } else { Kind::File };
            Some((path.join(entry.file_name().to_str()?).ok()?, kind))
        };
        let contents = folder.read_dir()?.flatten().filter_map(describe).collect();
        Ok(Self { path, contents })
    }
}

impl WindowsHost {
    /// A machine on which set-up has been run.
    pub fn typical() -> Self {
        let local = |id| Sid::new(5, &[21, 1, 2, 3, id]);
        Self {
            user: local(1001),
            setup: Setup::Ready { group: local(1002), proxy_port: Some(3128) },
            home: None,
            state_folder: None,
            program: None,
            system_folders: Vec::new(),
            applied: Vec::new(),
            openings: [(Opening::Loopback, local(1005))].into(),
            ssh_agent: None,
        }
    }
}
