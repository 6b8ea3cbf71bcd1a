//! Finds error messages in a command's output, and the paths that they name. It looks at no file.

use pinfold_paths::PathUri;

const MAX_LINE_BYTES: usize = 8 << 10;
/// How far above its cause cargo, uv and the like name the file.
const LINES_OF_CONTEXT: usize = 4;
const MAX_FOLDERS: usize = 8;
const QUOTES: [(char, &[char]); 5] =
    [('\'', &['\'']), ('"', &['"']), ('`', &['`', '\'']), ('‘', &['’']), ('“', &['”'])];

/// What the system answered.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Cause {
    ReadOnly,
    Forbidden,
    /// A mount stands on the name.
    Busy,
    Missing,
    Unreachable,
}

const CAUSES: [(&str, Cause); 14] = [
    ("read-only file system", Cause::ReadOnly),
    ("permission denied", Cause::Forbidden),
    ("operation not permitted", Cause::Forbidden),
    ("access is denied", Cause::Forbidden),
    ("access to the path", Cause::Forbidden),
    // git, of the cover on a hidden file.
    ("can only add regular files", Cause::Forbidden),
    ("device or resource busy", Cause::Busy),
    ("resource busy or locked", Cause::Busy),
    ("no such file", Cause::Missing),
    ("connection refused", Cause::Unreachable),
    ("cannot connect", Cause::Unreachable),
    ("connect eacces", Cause::Forbidden),
    ("connect eperm", Cause::Forbidden),
    ("connect enoent", Cause::Missing),
];

/// What the program says that it was doing.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Deed {
    Read,
    Write,
    /// Removing or renaming, which changes the folder around the path.
    Rename,
    Execute,
    Unknown,
}

/// Words of a message outside its path, in order of precedence.
const DEEDS: [(Deed, &str); 4] = [
    (Deed::Execute, "exec execvp execute spawn spawnsync interpreter cd chdir"),
    (Deed::Rename, "remove rm rmdir unlink unlinkat delete move mv rename"),
    (
        Deed::Write,
        "create creating write writing touch mkdir mkdtemp lock truncate chmod chown changing \
         setting symlink copyfile tee",
    ),
    (Deed::Read, "read reading cat grep rg ls head tail find access stat scandir opendir source"),
];

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Complaint {
    pub(super) cause: Cause,
    pub(super) deed: Deed,
    /// What may be the path, the likeliest first.
    pub(super) names: Vec<String>,
    /// Whether the message itself marks them as names.
    pub(super) is_quoted: bool,
}

pub(super) fn find(output: &str) -> impl Iterator<Item = Complaint> {
    let lines: Vec<_> = output.lines().filter(|line| line.len() <= MAX_LINE_BYTES).collect();
    (0..lines.len()).filter_map(move |at| {
        complaint(lines[at].trim(), &lines[at.saturating_sub(LINES_OF_CONTEXT)..at])
    })
}

fn complaint(line: &str, above: &[&str]) -> Option<Complaint> {
    let lower = line.to_ascii_lowercase();
    let found = |&(words, cause)| lower.find(words).map(|at| (at, words, cause));
    let (at, words, cause): (_, &str, _) = CAUSES.iter().find_map(found)?;
    let (before, after) = (&line[..at], &line[at + words.len()..]);
    let (mut message, mut names) = (format!("{before} {after}"), quoted(line));
    names.retain(|name| !name.to_ascii_lowercase().contains(words));
    let mut is_quoted = !names.is_empty();
    if !is_quoted {
        names = bare(before, after);
    }
    // The cause has a line of its own, below what failed.
    if names.is_empty() && !before.contains(char::is_alphabetic) {
        let mut context = above.iter().rev().map(|line| line.trim());
        message = context.find(|line| !line.is_empty() && *line != "Caused by:")?.to_owned();
        names = quoted(&message);
        is_quoted = !names.is_empty();
        names.extend(from_a_path_on(&message).filter(|_| !is_quoted).map(str::to_owned));
    }
    // Python says so only in its traceback.
    let is_spawning = above.iter().any(|line| line.contains("child_exception_type"));
    let deed = if is_spawning { Deed::Execute } else { deed(&message, names.last()?) };
    Some(Complaint { cause, deed, names, is_quoted })
}

/// The quoted parts of a line, last first: of `from -> to`, it is the second that is written.
fn quoted(line: &str) -> Vec<String> {
    let (mut names, mut rest) = (Vec::new(), line);
    let is_outside_a_word = |neighbour: Option<char>| !neighbour.is_some_and(char::is_alphanumeric);
    while let Some((at, open, closers)) = rest.char_indices().find_map(|(at, character)| {
        let (open, closers) = QUOTES.iter().find(|(open, _)| *open == character)?;
        is_outside_a_word(rest[..at].chars().next_back()).then_some((at, open, *closers))
    }) {
        rest = &rest[at + open.len_utf8()..];
        let mut ends = rest.match_indices(closers).map(|(end, close)| (end, end + close.len()));
        let Some((end, next)) =
            ends.find(|(_, next)| is_outside_a_word(rest[*next..].chars().next()))
        else {
            break;
        };
        // Python doubles the backslashes of a Windows path.
        let name = &rest[..end];
        names.push(if name.contains(r":\\") { name.replace(r"\\", r"\") } else { name.to_owned() });
        rest = &rest[next..];
    }
    names.retain(|name| !name.is_empty());
    names.into_iter().rev().take(2).collect()
}

/// The path beside the cause: `cat: x: cause`, `open x: cause`, or zsh's `cause: x`.
fn bare(before: &str, after: &str) -> Vec<String> {
    let mut names = Vec::new();
    let socket = [before, after].into_iter().find_map(|text| {
        let (_, address) = text.split_once("unix://").or_else(|| text.split_once("unix "))?;
        address.split([' ', ':']).next().map(|path| path.trim_end_matches(['.', ',', ';']))
    });
    names.extend(socket.filter(|path| path.contains('/')));
    names.extend(after.strip_prefix(": ").or_else(|| from_a_path_on(after)));
    if let Some(start) = before.strip_suffix(": ") {
        // The first part is the program's name, unless it is all that there is.
        let (is_first, part) = start.rsplit_once(": ").map_or((true, start), |(_, it)| (false, it));
        let last_word = part.rsplit_once(' ').map(|(_, word)| word);
        match from_a_path_on(part) {
            Some(path) => names.push(path),
            None if is_first => names.extend(last_word),
            None => names.extend([part].into_iter().filter(|_| !is_prose(part)).chain(last_word)),
        }
    }
    names.into_iter().filter(|name| !name.is_empty()).map(str::to_owned).collect()
}

/// Whether this is `cannot create x`, rather than a name with spaces in it.
fn is_prose(part: &str) -> bool {
    let openings = "cannot can't could couldn't unable failed error open openat mkdir remove";
    let first = part.split_once(' ').map(|(word, _)| word.to_ascii_lowercase());
    first.is_some_and(|first| openings.split(' ').any(|opening| opening == first))
}

/// The text from the first word on that can only be a path.
fn from_a_path_on(text: &str) -> Option<&str> {
    let starts = [0].into_iter().chain(text.match_indices(' ').map(|(at, _)| at + 1));
    starts.map(|at| &text[at..]).find(|rest| {
        ["/", "./", "../", r"..\"].iter().any(|start| rest.starts_with(start))
            || matches!(rest.as_bytes(), [drive, b':', b'\\', ..] if drive.is_ascii_alphabetic())
    })
}

fn deed(message: &str, name: &str) -> Deed {
    let (start, end) = message.rsplit_once(name).unwrap_or((message, ""));
    let words = start.split(' ').chain(end.split(' ')).filter(|word| !word.contains('\\'));
    // Go's `fork/exec` is no path.
    let words = words.filter(|word| !word.contains('/') || *word == "fork/exec");
    let around = words.collect::<Vec<_>>().join(" ").to_ascii_lowercase();
    let says = |word| around.split(|c: char| !c.is_alphabetic()).any(|said| said == word);
    let found = DEEDS.iter().find(|(_, words)| words.split_whitespace().any(says));
    found.map_or(Deed::Unknown, |(deed, _)| *deed)
}

/// The folders that a line's relative paths may start from, the last that it enters first.
/// There are none if it enters one that only running it would reveal.
pub(super) fn folders(line: &str, start: &PathUri) -> Vec<PathUri> {
    let mut folders = vec![start.clone()];
    for command in line.split([';', '&', '|', '\n', '(', ')']).map(str::trim) {
        let entered = ["cd ", "pushd "].iter().find_map(|verb| command.strip_prefix(verb));
        let by_option = || {
            let (_, rest) =
                command.split_once(" -C ").filter(|(it, _)| ["git", "make"].contains(it))?;
            rest.split(' ').next()
        };
        let Some(name) = entered.or_else(by_option) else { continue };
        let name = name.trim().trim_matches(['\'', '"']);
        let is_literal = !name.contains(['$', '`', '*', '>']) && !name.starts_with(['~', '-']);
        match folders[0].join(name) {
            Ok(next) if is_literal && folders.len() < MAX_FOLDERS => folders.insert(0, next),
            _ => return Vec::new(),
        }
    }
    folders
}
