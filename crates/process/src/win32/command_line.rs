//! A Windows program gets one string, and splits it into arguments itself.

use std::ffi::{OsStr, OsString};
use std::io;
use std::path::Path;

use super::{invalid, terminated, wide};

/// What `CreateProcess` takes, counting the final NUL.
const MAX_UNITS: usize = 32_767;
const QUOTE: u16 = b'"' as u16;
const BACKSLASH: u16 = b'\\' as u16;
const PERCENT: u16 = b'%' as u16;
const SPACE: u16 = b' ' as u16;

/// The first two strings of `CreateProcess`, each with its final NUL.
#[derive(Clone, Debug)]
pub struct CommandLine {
    /// Given apart from the line, so that Windows searches no folder for it.
    pub application: Vec<u16>,
    pub line: Vec<u16>,
}

impl CommandLine {
    /// Quotes `arguments` so that `program`, an absolute path, receives each as it is. A batch file
    /// runs through the `cmd.exe` of the `windows` folder, with quoting for that.
    pub fn new(
        program: &Path,
        arguments: &[impl AsRef<OsStr>],
        windows: &Path,
    ) -> io::Result<Self> {
        if is_batch_file(program) {
            return Self::for_batch_file(program, arguments, windows);
        }
        let mut rest = Vec::new();
        for argument in arguments {
            rest.push(SPACE);
            push_for_program(&mut rest, &wide(argument.as_ref())?);
        }
        Self::join(program.as_os_str(), &rest)
    }

    /// Passes `rest` on unquoted, for a program with rules of its own.
    pub fn verbatim(program: &Path, rest: &str) -> io::Result<Self> {
        Self::join(program.as_os_str(), &wide(format!(" {rest}").as_ref())?)
    }

    /// Left to itself, Windows would hand the line to cmd, which runs what follows an `&`.
    fn for_batch_file(
        script: &Path,
        arguments: &[impl AsRef<OsStr>],
        windows: &Path,
    ) -> io::Result<Self> {
        // No AutoRun, extensions for `%cd:~,%`, no `!name!`, and one pair of quotes to strip.
        let mut rest = wide(r#" /d /e:on /v:off /s /c ""#.as_ref())?;
        push_for_batch_file(&mut rest, &wide(script.as_os_str())?)?;
        for argument in arguments {
            rest.push(SPACE);
            push_for_batch_file(&mut rest, &wide(argument.as_ref())?)?;
        }
        rest.push(QUOTE);
        let mut cmd = OsString::from(windows);
        cmd.push(r"\System32\cmd.exe");
        Self::join(&cmd, &rest)
    }

    fn join(program: &OsStr, rest: &[u16]) -> io::Result<Self> {
        // The first word has no escapes: it ends at the next quote.
        let name = wide(program)?;
        if name.contains(&QUOTE) {
            return Err(invalid("the program's path holds a double quote"));
        }
        let line = [&[QUOTE], name.as_slice(), &[QUOTE], rest, &[0]].concat();
        if line.len() > MAX_UNITS {
            let problem = format!("Windows takes a command line of under {MAX_UNITS} characters");
            return Err(io::Error::new(io::ErrorKind::ArgumentListTooLong, problem));
        }
        Ok(Self { application: terminated(program)?, line })
    }
}

fn is_batch_file(program: &Path) -> bool {
    let path = program.to_string_lossy().to_ascii_lowercase();
    // Windows drops final dots and spaces before it looks at the extension.
    let path = path.trim_end_matches(['.', ' ']);
    path.ends_with(".bat") || path.ends_with(".cmd")
}

/// Whether the word means the same without quotes to every reader, also to one that expands
/// wildcards or splits at `=` and `,`.
fn is_plain(word: &[u16]) -> bool {
    let plain = |byte: u8| byte.is_ascii_alphanumeric() || br"+-./:@\_".contains(&byte);
    !word.is_empty() && word.iter().all(|&unit| u8::try_from(unit).is_ok_and(plain))
}

fn push_for_program(line: &mut Vec<u16>, word: &[u16]) {
    if is_plain(word) {
        return line.extend(word);
    }
    push_quoted(line, word, |line, unit| match unit {
        QUOTE => line.extend([BACKSLASH, QUOTE]),
        _ => line.push(unit),
    });
}

fn push_for_batch_file(line: &mut Vec<u16>, word: &[u16]) -> io::Result<()> {
    if word.iter().any(|&unit| unit == u16::from(b'\n') || unit == u16::from(b'\r')) {
        return Err(invalid("a batch file cannot take an argument with a line break"));
    }
    // A script that passes on `"%~1"` would put a lone final backslash before its own quote.
    if is_plain(word) && word.last() != Some(&BACKSLASH) {
        line.extend(word);
        return Ok(());
    }
    push_quoted(line, word, |line, unit| match unit {
        // cmd knows no `\"`. Doubled, a quote leaves the rest of the word quoted.
        QUOTE => line.extend([QUOTE, QUOTE]),
        // Nothing escapes `%`. An empty slice of `%cd%` behind it keeps it from opening a name.
        PERCENT => line.extend("%%cd:~,%".encode_utf16()),
        _ => line.push(unit),
    });
    Ok(())
}

/// Backslashes are literal except before a quote, where each must be doubled.
fn push_quoted(line: &mut Vec<u16>, word: &[u16], push_unit: impl Fn(&mut Vec<u16>, u16)) {
    line.push(QUOTE);
    let mut backslashes = 0;
    for &unit in word {
        if unit == QUOTE {
            line.extend(std::iter::repeat_n(BACKSLASH, backslashes));
        }
        backslashes = if unit == BACKSLASH { backslashes + 1 } else { 0 };
        push_unit(line, unit);
    }
    line.extend(std::iter::repeat_n(BACKSLASH, backslashes));
    line.push(QUOTE);
}
