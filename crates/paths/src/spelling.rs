//! Paths as each convention writes them: `/src/a.rs`, `C:\src\a.rs`, `\\server\share\a.rs`.

use std::{fmt, io};

use crate::path::{MARK, Root};
use crate::{Convention, PathUri, invalid};

/// Above the longest path of any system, which is Windows' 32,767 characters. Callers walk a path's
/// ancestors, which takes time in the square of its length.
const MAX_PATH_BYTES: usize = 128 << 10;

impl PathUri {
    /// Reads an absolute path in the given convention, on any host.
    ///
    /// A Windows path that starts with `\\?\` becomes an ordinary one where that names the same
    /// file, so that what the system reports compares equal to what a user typed.
    pub fn from_spelling(convention: Convention, spelling: &str) -> io::Result<PathUri> {
        resolve(convention, None, spelling.as_bytes())
    }

    /// Follows a relative or absolute path in this path's convention. `..` drops the name before
    /// it, whatever that is on disk, and stops at the root.
    pub fn join(&self, spelling: &str) -> io::Result<PathUri> {
        resolve(self.convention(), Some(self), spelling.as_bytes())
    }

    pub(crate) fn spelling(&self) -> Vec<u8> {
        let separator = if self.root == Root::Posix { b'/' } else { b'\\' };
        let mut spelling: Vec<u8> =
            self.bytes.iter().map(|&byte| if byte == MARK { separator } else { byte }).collect();
        if self.root != Root::Device && self.last_mark().is_none() {
            spelling.push(separator);
        }
        spelling
    }

    fn descend<'a>(mut self, names: impl Iterator<Item = &'a [u8]>) -> PathUri {
        for name in names {
            match name {
                b"" | b"." => {}
                b".." => self.bytes.truncate(self.last_mark().unwrap_or(self.bytes.len())),
                _ => {
                    self.bytes.push(MARK);
                    self.bytes.extend_from_slice(name);
                }
            }
        }
        self
    }
}

impl fmt::Display for PathUri {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.pad(&String::from_utf8_lossy(&self.spelling()))
    }
}

/// Reads `spelling`, starting at `base` if it is relative.
pub(crate) fn resolve(
    convention: Convention,
    base: Option<&PathUri>,
    spelling: &[u8],
) -> io::Result<PathUri> {
    let path = match convention {
        _ if spelling.contains(&0) => Err("holds a NUL character, which no path can"),
        Convention::Posix => posix(base, spelling),
        Convention::Windows => windows(base, spelling),
    };
    path.and_then(|path| match path.bytes.len() {
        ..=MAX_PATH_BYTES => Ok(path),
        _ => Err("is a path of over 128 KiB, which no system takes"),
    })
    .map_err(|problem| invalid(spelling, problem))
}

type Parsed = Result<PathUri, &'static str>;

fn posix(base: Option<&PathUri>, spelling: &[u8]) -> Parsed {
    let start = match spelling.first() {
        Some(b'/') => PathUri { root: Root::Posix, bytes: Vec::with_capacity(spelling.len()) },
        _ => base.ok_or("is not an absolute path: start it with `/`")?.clone(),
    };
    Ok(start.descend(spelling.split(|&byte| byte == b'/')))
}

fn windows(base: Option<&PathUri>, spelling: &[u8]) -> Parsed {
    const RELATIVE: &str =
        r"is not an absolute path: start it with a drive, such as `C:\`, or with `\\server\share`";
    let (start, rest) = match spelling {
        [b'\\' | b'/', b'\\' | b'/', b'?' | b'.', b'\\' | b'/', ..]
        | [b'\\', b'?', b'?', b'\\', ..] => {
            return Ok(
                without_verbatim_prefix(spelling).unwrap_or_else(|| device(spelling.to_vec()))
            );
        }
        [b'\\' | b'/', b'\\' | b'/', rest @ ..] => share(rest)?,
        [letter, b':', b'\\' | b'/', rest @ ..] if letter.is_ascii_alphabetic() => {
            (PathUri { root: Root::Drive, bytes: vec![letter.to_ascii_uppercase(), b':'] }, rest)
        }
        // `C:name` starts at that drive's working folder, which only its process knows.
        [_, b':', ..] => return Err(RELATIVE),
        _ => match (base.ok_or(RELATIVE)?, spelling) {
            (PathUri { root: Root::Device, .. }, _) => return Err("cannot start at a device path"),
            (base, [b'\\' | b'/', ..]) => {
                (PathUri { root: base.root, bytes: base.root_text().to_vec() }, spelling)
            }
            (base, _) => (base.clone(), spelling),
        },
    };
    let path = start.descend(rest.split(is_windows_separator));
    if path.segments().any(is_alias) {
        return Err(
            "has a name with a colon, or a final dot or space, which Windows takes for another name",
        );
    }
    Ok(if path.segments().any(is_device_name) { device(path.spelling()) } else { path })
}

/// Splits `server\share\rest`.
fn share(spelling: &[u8]) -> Result<(PathUri, &[u8]), &'static str> {
    let mut parts = spelling.splitn(3, is_windows_separator);
    let mut part = || parts.next().unwrap_or_default();
    let (server, share, rest) = (part(), part(), part());
    if [server, share].iter().any(|name| matches!(*name, b"" | b"." | b".." | b"?"))
        || is_alias(share)
    {
        return Err(r"does not name a share: write `\\server\share`");
    }
    Ok((PathUri { root: Root::Share, bytes: [br"\\", server, br"\", share].concat() }, rest))
}

fn device(spelling: Vec<u8>) -> PathUri {
    PathUri { root: Root::Device, bytes: spelling }
}

/// The ordinary form of `\\?\C:\a` or `\\?\UNC\server\share\a`, if Windows would leave it as it is.
fn without_verbatim_prefix(spelling: &[u8]) -> Option<PathUri> {
    let rest = spelling.strip_prefix(br"\\?\")?;
    let plain = match rest.split_at_checked(4) {
        Some((unc, share)) if unc.eq_ignore_ascii_case(br"UNC\") => [br"\\", share].concat(),
        _ if rest.get(1) == Some(&b':') => rest.to_vec(),
        _ => return None,
    };
    if plain.starts_with(br"\\?\") {
        return None;
    }
    let path = windows(None, &plain).ok().filter(|path| path.root != Root::Device)?;
    let trimmed =
        |spelling: &[u8]| spelling.strip_suffix(br"\").unwrap_or(spelling).to_ascii_lowercase();
    (trimmed(&path.spelling()) == trimmed(&plain)).then_some(path)
}

fn is_windows_separator(byte: &u8) -> bool {
    matches!(byte, b'\\' | b'/')
}

/// `.env.`, `.env ` and `.env::$DATA` all open `.env`, and would slip past a rule that names it.
fn is_alias(name: &[u8]) -> bool {
    name.contains(&b':') || matches!(name.last(), Some(b'.' | b' '))
}

/// These open a device, in any folder and with any extension.
fn is_device_name(name: &[u8]) -> bool {
    let stem = name.split(|&byte| byte == b'.').next().unwrap_or_default().trim_ascii_end();
    match stem.to_ascii_uppercase().as_slice() {
        b"CON" | b"PRN" | b"AUX" | b"NUL" | b"CONIN$" | b"CONOUT$" => true,
        [b'C', b'O', b'M', port @ ..] | [b'L', b'P', b'T', port @ ..] => {
            matches!(port, [b'1'..=b'9']) || matches!(str::from_utf8(port), Ok("¹" | "²" | "³"))
        }
        _ => false,
    }
}
