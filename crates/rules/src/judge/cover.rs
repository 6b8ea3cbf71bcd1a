//! Whether allowed prefixes account for a whole line.

use pinfold_shell::Dialect;
use pinfold_shell::analysis::{Redirect, Script, SimpleCommand, Structure, Value, Word};

use super::{assignment, variables};
use crate::Pattern;

const MAX_DEPTH: usize = 4;
/// A `cd` may fail or be in a subshell, so each one doubles the folders that a command may run in.
const MAX_FOLDERS: usize = 16;

/// What a covered line does besides running allowed commands. Paths start at the line's folder.
/// The caller holds them against the sandbox, so that a redirect gains nothing from a rule.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Cover {
    /// For each command, the position of the pattern that allows it.
    pub patterns: Vec<usize>,
    pub folders: Vec<String>,
    pub reads: Vec<String>,
    pub writes: Vec<String>,
}

/// The cover, or else why there is none, as a clause.
pub fn cover(patterns: &[&Pattern], dialect: Dialect, line: &str) -> Result<Cover, String> {
    let position = |words: &[Word]| {
        patterns.iter().position(|pattern| pattern.starts(words.iter().map(Word::literal)))
    };
    let Reader { commands, mut cover, .. } = read(dialect, line, &|it| position(it).is_some())?;
    for words in &commands {
        let found = position(words).ok_or_else(|| about(&words[0].source, "has no `allow` rule"));
        cover.patterns.push(found?);
    }
    if commands.is_empty() { Err("no rule is about it".to_owned()) } else { Ok(cover) }
}

pub(super) struct Reader<'a> {
    /// The commands that need a rule.
    pub commands: Vec<Vec<Word>>,
    cover: Cover,
    dialect: Dialect,
    has_rule: &'a dyn Fn(&[Word]) -> bool,
}

/// A command that `has_rule` is taken as it stands, and any other is looked into.
pub(super) fn read<'a>(
    dialect: Dialect,
    line: &str,
    has_rule: &'a dyn Fn(&[Word]) -> bool,
) -> Result<Reader<'a>, String> {
    let cover = Cover { folders: vec![".".to_owned()], ..Cover::default() };
    let mut reader = Reader { commands: Vec::new(), cover, dialect, has_rule };
    reader.line(line, 0).map(|()| reader)
}

impl Reader<'_> {
    fn line(&mut self, line: &str, depth: usize) -> Result<(), String> {
        let script = Script::parse(self.dialect, line);
        match script.structure {
            Structure::Plain => script.commands.iter().try_for_each(|it| self.command(it, depth)),
            Structure::Compound(construct) => Err(format!("it has {construct}")),
            Structure::Unreadable(reason) => Err(reason.to_owned()),
        }
    }

    fn command(&mut self, command: &SimpleCommand, depth: usize) -> Result<(), String> {
        for variable in &command.assignments {
            harmless(&variable.name, literal(&variable.value)?)?;
        }
        // An expansion can assign variables, and so change what a later command is.
        if let Some(word) = command.words.iter().find(|word| word.value == Value::Computed) {
            literal(word)?;
        }
        for redirect in &command.redirects {
            match redirect {
                Redirect::Read(word) => self.cover.reads.extend(self.places(word)?),
                Redirect::Write(word) => self.cover.writes.extend(self.places(word)?),
                Redirect::Text(word) => _ = literal(word)?,
                Redirect::Discard | Redirect::Join => {}
            }
        }
        let mut words = &command.words[..];
        while !words.is_empty() && !(self.has_rule)(words) {
            let texts: Vec<_> = words.iter().map(|it| it.literal().unwrap_or("*")).collect();
            match texts[..] {
                ["cd", _] => return self.enter(&words[1]),
                _ if self.dialect != Dialect::Posix => break,
                ["env", ref rest @ ..] if rest.len() > variables_in(rest).count() => {
                    variables_in(rest).try_for_each(|(name, value)| harmless(name, value))?;
                    words = &words[1 + variables_in(rest).count()..];
                }
                ["timeout", time, _, ..] if time.starts_with(|c: char| c.is_ascii_digit()) => {
                    words = &words[2..];
                }
                ["sh" | "bash" | "zsh", "-c" | "-lc", _] if depth < MAX_DEPTH => {
                    return self.line(literal(&words[2])?, depth + 1);
                }
                ["tee", file] | ["tee", "-a", file] if command.piped && !file.starts_with('-') => {
                    self.cover.writes.extend(self.places(&words[words.len() - 1])?);
                    return Ok(());
                }
                _ if words.iter().all(|it| it.literal().is_some()) && is_inert(&texts, command) => {
                    return Ok(());
                }
                _ => break,
            }
        }
        if !words.is_empty() {
            self.commands.push(words.to_vec());
        }
        Ok(())
    }

    fn enter(&mut self, folder: &Word) -> Result<(), String> {
        let entered = self.places(folder)?;
        if self.cover.folders.len() >= MAX_FOLDERS || literal(folder)?.starts_with(['-', '+']) {
            return Err(about(&folder.source, "is a folder that cannot be followed"));
        }
        self.cover.folders.extend(entered);
        Ok(())
    }

    /// The path from each folder that the shell may be in.
    fn places(&self, word: &Word) -> Result<Vec<String>, String> {
        let path = literal(word)?;
        let is_rooted = path.starts_with('/')
            || self.dialect != Dialect::Posix && (path.starts_with('\\') || path.contains(':'));
        Ok(match is_rooted {
            true => vec![path.to_owned()],
            false => self.cover.folders.iter().map(|folder| format!("{folder}/{path}")).collect(),
        })
    }
}

/// Whether it only prints its arguments, or trims what is piped into it.
fn is_inert(words: &[&str], command: &SimpleCommand) -> bool {
    let is_flag = |word: &str, letters: &str| {
        let flags = word.strip_prefix('-').filter(|flags| !flags.is_empty());
        flags.is_some_and(|it| it.chars().all(|c| c.is_ascii_digit() || letters.contains(c)))
    };
    match words {
        ["echo" | "false" | "pwd" | "true", ..] => true,
        _ if !command.piped => false,
        ["head" | "tail", "-n" | "-c", count] => count.parse::<i32>().is_ok(),
        ["cat" | "head" | "tail" | "wc", flags @ ..] => flags.iter().all(|it| is_flag(it, "cln")),
        ["grep", flags @ .., pattern] => {
            !pattern.starts_with('-') && flags.iter().all(|it| is_flag(it, "EFcinqvw"))
        }
        _ => false,
    }
}

fn variables_in<'a>(words: &[&'a str]) -> impl Iterator<Item = (&'a str, &'a str)> {
    words.iter().map_while(|word| assignment(word))
}

fn harmless(name: &str, value: &str) -> Result<(), String> {
    match variables::is_harmless(name, value) {
        true => Ok(()),
        false => Err(about(name, "is a variable that can change what runs")),
    }
}

fn literal(word: &Word) -> Result<&str, String> {
    word.literal().ok_or_else(|| about(&word.source, "is known only once the line runs"))
}

fn about(subject: &str, problem: &str) -> String {
    format!("`{:.200}` {problem}", pinfold_config::printable(subject))
}
