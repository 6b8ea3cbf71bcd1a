//! Everything that a line may run, also through a wrapper or another shell.

use pinfold_shell::Dialect;
use pinfold_shell::analysis::{MAX_LINE_BYTES, Redirect, Script, SimpleCommand, Structure, Word};

use super::{assignment, is_option, program_name};

const MAX_DEPTH: usize = 16;
/// Each wrapper copies the words that follow it.
const MAX_COPIED_BYTES: usize = 8 * MAX_LINE_BYTES;

/// Programs that run the rest of their arguments.
#[rustfmt::skip]
const WRAPPERS: &[&str] = &[
    "builtin", "bunx", "busybox", "caffeinate", "call", "command", "doas", "env", "exec", "ionice",
    "nice", "nocorrect", "noglob", "nohup", "npx", "parallel", "script", "setsid", "start",
    "start-process", "stdbuf", "strace", "sudo", "time", "unbuffer", "unshare", "uvx", "watch",
    "wsl", "xargs", "xcrun",
];
/// Those that take one operand first, such as a time or a host.
const WRAPPERS_AFTER_OPERAND: &[&str] =
    &["chroot", "chrt", "flock", "gtimeout", "runuser", "ssh", "su", "taskset", "timeout"];
/// Those that do so after `run` or `exec`.
const RUNNERS: &[&str] =
    &["bundle", "conda", "mise", "npm", "pipenv", "pixi", "pnpm", "poetry", "uv", "yarn"];
/// Commands whose arguments are a command line.
const EVALUATORS: &[&str] = &["alias", "eval", "iex", "invoke-expression", "trap"];

/// A command's words. `None` is one that is known only once the line runs.
pub(super) type Call = Vec<Option<String>>;

#[derive(Default)]
pub(super) struct Calls {
    pub list: Vec<Call>,
    /// Why commands may be missing from the list, if the line was not understood.
    pub unreadable: Option<&'static str>,
    /// Whether it runs text that it puts together as it goes, as `... | sh` does.
    pub runs_made_text: bool,
    /// The language of a shell in it that reads commands from its input.
    pub listening_shell: Option<Dialect>,
    copied: usize,
}

/// Where a call stands.
#[derive(Clone, Copy)]
struct Within<'a> {
    dialect: Dialect,
    command: &'a SimpleCommand,
    depth: usize,
}

pub(super) fn runs_its_arguments(name: &str) -> bool {
    [WRAPPERS, WRAPPERS_AFTER_OPERAND, EVALUATORS].iter().any(|names| names.contains(&name))
        || shell_dialect(name).is_some()
}

fn shell_dialect(name: &str) -> Option<Dialect> {
    match Dialect::of(name) {
        Dialect::Other => ["csh", "fish", "nu", "tcsh"].contains(&name).then_some(Dialect::Other),
        known => Some(known),
    }
}

impl Calls {
    pub fn of(dialect: Dialect, line: &str) -> Self {
        let mut calls = Self::default();
        calls.line(dialect, line, 0);
        calls
    }

    fn line(&mut self, dialect: Dialect, line: &str, depth: usize) {
        if !self.has_room(line.len(), depth) {
            return;
        }
        let script = Script::parse(dialect, line);
        if let Structure::Unreadable(reason) = script.structure {
            self.unreadable.get_or_insert(reason);
        }
        for command in &script.commands {
            let mut words: Call = command.words.iter().map(known).collect();
            if let Some(program @ None) = words.first_mut() {
                *program = last_name(&command.words[0]);
            }
            self.call(&words, Within { dialect, command, depth });
        }
    }

    fn has_room(&mut self, bytes: usize, depth: usize) -> bool {
        self.copied += bytes;
        let has_room = depth <= MAX_DEPTH && self.copied <= MAX_COPIED_BYTES;
        if !has_room {
            self.unreadable.get_or_insert("it is too complex");
        }
        has_room
    }

    fn call(&mut self, words: &[Option<String>], within: Within) {
        let Some((program, arguments)) = words.split_first() else { return };
        let bytes = words.iter().map(|word| word.as_ref().map_or(1, |it| it.len() + 1)).sum();
        if !self.has_room(bytes, within.depth) {
            return;
        }
        self.list.push(words.to_vec());
        let within = Within { depth: within.depth + 1, ..within };
        let name = program_name(program.as_deref().unwrap_or_default());
        let first = arguments.first().and_then(Option::as_deref).unwrap_or_default();
        match name.as_str() {
            // These only say where a program is.
            "command" if matches!(first, "-v" | "-V") => {}
            "xargs" | "parallel" => self.wrapped(&[arguments, &[None]].concat(), 0, within),
            "find" | "fd" => {
                let runs = ["-exec", "-execdir", "-ok", "-okdir", "-x", "-X", "--exec"];
                for at in (1..arguments.len()).filter(|at| is_among(&arguments[at - 1], &runs)) {
                    self.call(&arguments[at..], within);
                }
            }
            "git" => {
                let runs = |it: &String| {
                    it.starts_with("alias.") || ["--exec", "-x", "foreach"].contains(&it.as_str())
                };
                self.runs_made_text |= arguments.iter().flatten().any(runs);
            }
            "source" | "." => self.runs_made_text |= first.is_empty() || first.starts_with("/dev/"),
            name if EVALUATORS.contains(&name) => {
                self.runs_made_text = true;
                self.joined(within.dialect, arguments, within);
            }
            name if WRAPPERS.contains(&name) => self.wrapped(arguments, 0, within),
            name if WRAPPERS_AFTER_OPERAND.contains(&name) => self.wrapped(arguments, 1, within),
            name if RUNNERS.contains(&name) && matches!(first, "run" | "exec") => {
                self.wrapped(&arguments[1..], 0, within);
            }
            name => {
                shell_dialect(name).into_iter().for_each(|it| self.shell(it, arguments, within))
            }
        }
    }

    /// Which options take a value is not known, so the word after one is tried both ways.
    fn wrapped(&mut self, arguments: &[Option<String>], mut operands: usize, within: Within) {
        let mut after_option = false;
        for (at, word) in arguments.iter().enumerate() {
            let text = word.as_deref().unwrap_or_default();
            if is_option(text) || assignment(text).is_some() && !text.contains(' ') {
                after_option = is_option(text) && text != "--";
                continue;
            }
            if text.contains(' ') {
                self.line(within.dialect, text, within.depth);
            } else if operands == 0 {
                self.call(&arguments[at..], within);
            }
            // An unknown word may be an assignment or an option.
            if !std::mem::take(&mut after_option) && (word.is_some() || operands > 0) {
                let Some(fewer) = operands.checked_sub(1) else { return };
                operands = fewer;
            } else if operands > 0 {
                self.call(&arguments[at + 1..], within);
            }
        }
    }

    fn shell(&mut self, dialect: Dialect, arguments: &[Option<String>], within: Within) {
        let takes_line = |word: &String| match (dialect, word.to_lowercase()) {
            (Dialect::Cmd, word) => word == "/c" || word == "/k",
            (Dialect::PowerShell, word) => word.len() > 1 && "-command".starts_with(&word),
            (_, word) => word.starts_with('-') && !word.starts_with("--") && word.contains('c'),
        };
        let is_encoded = |word: &String| word.to_lowercase().starts_with("-enc") || word == "-e";
        if dialect == Dialect::PowerShell && arguments.iter().flatten().any(is_encoded) {
            self.unreadable.get_or_insert("it has an encoded command");
        }
        let flag = arguments.iter().position(|word| word.as_ref().is_some_and(takes_line));
        match flag.map(|at| &arguments[at + 1..]) {
            Some(rest) if matches!(dialect, Dialect::Cmd | Dialect::PowerShell) => {
                self.joined(dialect, rest, within);
            }
            Some(rest) => {
                // The line can run the words after it, as `"$@"`.
                self.runs_made_text |= rest.len() > 1;
                let line = rest.iter().position(|word| !word.as_deref().is_some_and(is_option));
                line.into_iter().for_each(|at| self.joined(dialect, &rest[at..=at], within));
            }
            None => {
                self.listening_shell = Some(dialect);
                self.runs_made_text |= within.command.piped || arguments.contains(&None);
                for redirect in &within.command.redirects {
                    if let Redirect::Text(text) | Redirect::Read(text) = redirect {
                        self.joined(dialect, &[known(text)], within);
                    }
                }
            }
        }
    }

    fn joined(&mut self, dialect: Dialect, words: &[Option<String>], within: Within) {
        match words.iter().map(Option::as_deref).collect::<Option<Vec<_>>>() {
            Some(words) => self.line(dialect, &words.join(" "), within.depth),
            None => self.runs_made_text = true,
        }
    }
}

fn known(word: &Word) -> Option<String> {
    word.literal().map(str::to_owned)
}

/// The `git` in `"$HOME/bin/git"`.
fn last_name(word: &Word) -> Option<String> {
    let (_, name) = word.source.trim_end_matches('"').rsplit_once(['/', '\\'])?;
    name.chars().all(|c| c.is_alphanumeric() || "-_.".contains(c)).then(|| name.to_owned())
}

fn is_among(word: &Option<String>, texts: &[&str]) -> bool {
    word.as_deref().is_some_and(|word| texts.contains(&word))
}
