//! The prefix that the user is offered to allow for good.

use pinfold_shell::Dialect;
use pinfold_shell::analysis::Word;

use super::{assignment, calls, cover, is_option, program_name};
use crate::Pattern;

/// A program and two words, as in `npm run build`.
const USUAL_WORDS: usize = 3;
const MAX_BYTES: usize = 200;

/// With these, further arguments can do any harm.
#[rustfmt::skip]
const OPEN_ENDED: &[&str] = &[
    ".", "awk", "chmod", "chown", "cp", "dd", "del", "export", "find", "ln", "mv", "remove-item", "rm",
    "rsync", "sed", "source", "tar", "tee",
];
/// These run whatever follows, so a prefix must go on to name a script, a module or a task.
#[rustfmt::skip]
const UNFINISHED: &[&str] = &[
    "-", "-C", "-c", "-e", "-m", "--", "--eval", "bun", "deno", "dlx", "docker", "exec", "git", "lua",
    "node", "npm", "osascript", "perl", "php", "pnpm", "py", "python", "ruby", "run", "uv", "yarn",
];

/// A prefix that covers the line: the `proposed` one if it is sound, else the line's first words.
pub fn prefix_to_offer(dialect: Dialect, line: &str, proposed: &[String]) -> Option<Vec<String>> {
    let reader = cover::read(dialect, line, &|_| false).ok()?;
    let words: Vec<_> = reader.commands.first()?.iter().map_while(Word::literal).collect();
    let is_name = |word: &&&str| !is_option(word) && assignment(word).is_none();
    let names = words.iter().take(USUAL_WORDS).take_while(is_name).count();
    let owned = |words: &[&str]| words.iter().map(|word| (*word).to_owned()).collect::<Vec<_>>();
    let proposed = proposed.iter().skip_while(|word| assignment(word).is_some()).cloned().collect();
    let usual = if names > 1 { owned(&words[..names]) } else { Vec::new() };
    let covers = |prefix: &[String]| cover::cover(&[&Pattern::of(prefix)], dialect, line).is_ok();
    [proposed, usual, owned(&words)].into_iter().find(|it| is_narrow(it) && covers(it))
}

fn is_narrow(prefix: &[String]) -> bool {
    let (Some(first), Some(last)) = (prefix.first(), prefix.last()) else { return false };
    let program = program_name(first);
    let unversioned = program.trim_end_matches(|c: char| c.is_ascii_digit() || c == '.');
    let is_unfinished = match prefix.len() {
        1 => UNFINISHED.contains(&unversioned),
        2 if UNFINISHED.contains(&unversioned) && is_option(last) => true,
        _ => UNFINISHED.contains(&last.as_str()),
    };
    !is_unfinished
        && !OPEN_ENDED.contains(&program.as_str())
        && !calls::runs_its_arguments(&program)
        && prefix.iter().map(String::len).sum::<usize>() <= MAX_BYTES
        && !prefix.iter().any(|word| word.contains(char::is_control))
}
