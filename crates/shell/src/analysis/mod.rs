//! What a command line would run, and whether that is provably safe.
//!
//! Three steps, each of which refuses what it does not understand:
//!
//! 1. [`Script::parse`] lists the simple commands (`posix`, `powershell`, `cmd`).
//! 2. `readers` knows the commands and options that only read, and says what each one reads.
//! 3. `proof` holds that against the policy, seeing the machine only through [`Disk`].

mod cmd;
mod posix;
mod powershell;
mod proof;
mod readers;
mod script;

pub(crate) use posix::is_one_function;
pub use proof::{Disk, Entry, RealPaths, prove_safe};
pub use readers::{git_calls_in_line, git_calls_in_words};
pub use script::{Assignment, Redirect, Script, SimpleCommand, Structure, Value, Word};

use crate::Dialect;

/// The longest line that is parsed. Linux passes no longer argument to a shell.
pub const MAX_LINE_BYTES: usize = 128 << 10;

/// Why something is not provably safe, as a clause for the user and the model.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Doubt(String);

impl Doubt {
    /// The subject is quoted and cut short, since it comes from a command line or a file.
    fn about(subject: impl std::fmt::Display, problem: impl std::fmt::Display) -> Self {
        Self(format!("{:?} {problem}", format!("{:.200}", subject.to_string())))
    }
}

impl Script {
    /// Never fails: [`Script::structure`] says how much was understood.
    pub fn parse(dialect: Dialect, line: &str) -> Self {
        match dialect {
            _ if line.len() > MAX_LINE_BYTES => Self::unreadable("it is longer than 128 KiB"),
            _ if line.contains('\0') => Self::unreadable("it holds a NUL character"),
            Dialect::Posix => posix::parse(line),
            Dialect::PowerShell => powershell::parse(line),
            Dialect::Cmd => cmd::parse(line),
            Dialect::Other => Self::unreadable("pinfold does not know this shell's language"),
        }
    }
}

/// Whether the line's own words show that it changes nothing. This is no proof of safety, since it
/// asks neither what is read nor which programs the names stand for.
pub fn only_reads(dialect: Dialect, line: &str) -> bool {
    readers::needs(dialect, &Script::parse(dialect, line)).is_ok()
}
