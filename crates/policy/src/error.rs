use std::io;
use std::path::PathBuf;

/// Why a profile cannot be turned into a policy. Paths are quoted, since a command may have
/// chosen their names.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("cannot use {path:?} as a workspace folder: {cause}. Name a folder that exists")]
    NoSuchFolder { path: PathBuf, cause: io::Error },

    #[error("cannot look at {path:?}: {cause}")]
    Unreadable { path: PathBuf, cause: io::Error },

    #[error(
        "cannot expand {0:?}, because there is no home folder. Set HOME, or give the full path"
    )]
    NoHome(String),

    #[error("{0:?} starts with another user's home. Give the full path, or start it with `./`")]
    OtherHome(String),

    #[error("the pattern {pattern:?} is not valid: {cause}")]
    BadGlob { pattern: String, cause: String },

    #[error("{0:?} is a pattern, and only a deny rule can be one. Name a file or a folder")]
    GlobGrant(String),

    #[error(
        "{link:?} is a symbolic link that sandboxed commands can replace, so it cannot open \
         {target:?} to them. If that is the place you mean, name it directly"
    )]
    EditableLink { link: PathBuf, target: PathBuf },

    #[error(
        "the SSH agent was granted, but SSH_AUTH_SOCK does not name its socket. Start an agent, or \
         drop `--allow-ssh-agent`"
    )]
    NoSshAgent,

    #[error(
        "{path:?} cannot be planned for Windows: {cause}. Rename it, or plan in another folder"
    )]
    NotOnWindows { path: PathBuf, cause: io::Error },

    #[error(
        "{pointer:?} leads to {folder:?}, which does not point back to it, so the git grant cannot \
         open that folder. If it is this work tree's repository, run `git worktree repair`, or set \
         `core.worktree` in it"
    )]
    ForeignGitFolder { pointer: PathBuf, folder: PathBuf },

    #[error("{0:?} is a folder, and a socket grant opens one socket. Name the socket itself")]
    NotASocket(PathBuf),

    #[error(
        "the working folder {path:?} is hidden ({rule}). Work elsewhere, or add `--read {path:?}`"
    )]
    HiddenWorkspace { path: PathBuf, rule: String },

    #[error(
        "full access runs without a sandbox, so it cannot enforce {0}. Use `--sandbox \
         workspace-write`, or drop that restriction"
    )]
    RestrictedFullAccess(String),

    #[error(
        "the scan of {path:?} found more than {limit} {what}. Use a smaller folder or a narrower pattern"
    )]
    TooMany { path: PathBuf, limit: usize, what: &'static str },

    #[error(
        "with {path:?}, git's config has more than {limit} {what}, too many to protect. Remove \
         some from that file"
    )]
    GitSettings { path: PathBuf, limit: usize, what: &'static str },
}
