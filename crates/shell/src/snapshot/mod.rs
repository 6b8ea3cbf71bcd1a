//! What a POSIX shell's profile leaves behind, in a form that later shells load quickly.

#[cfg(test)]
mod tests;
mod trace;

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};

pub use self::trace::with_traced_functions;
use crate::{Invocation, Shell};

const MARK: &str = "\0pinfold-snapshot\0";
const EXPORTS: &str = "\0exports\0";
/// The script travels in these, since Linux takes 128 KiB in one argument or variable.
const CARRIERS: [&str; 4] =
    ["PINFOLD_SNAPSHOT_1", "PINFOLD_SNAPSHOT_2", "PINFOLD_SNAPSHOT_3", "PINFOLD_SNAPSHOT_4"];
const LINE: &str = "PINFOLD_LINE";
const CARRIER_BYTES: usize = 120 << 10;

/// The options that change what a line means. The rest are about typing, or would end or trace
/// every command.
const SET_OPTIONS: &str = "noclobber noglob physical pipefail";
const BASH_OPTIONS: &str =
    "dotglob extglob failglob globstar lastpipe nocaseglob nocasematch nullglob";
const ZSH_OPTIONS: &str = "braceccl bsdecho cshnullglob extendedglob globdots globstarshort \
    ksharrays kshglob magicequalsubst nocaseglob noclobber noequals nonomatch nullglob \
    numericglobsort pipefail rcquotes rematchpcre shwordsplit";

/// Functions and aliases that systems define for a person at a prompt.
const FOR_TYPING: &str =
    "command_not_found_handle command_not_found_handler run-help which-command";

/// Variables that describe the shell that was asked or a process that ended with it, or that would
/// make each later shell read a file.
const PASSING: &str = "_ BASH_ENV BASHOPTS COLUMNS ENV GPG_TTY LINES OLDPWD PROMPT_COMMAND PS1 PS2 \
    PS4 PWD SHELLOPTS SHLVL SSH_AGENT_PID SSH_AUTH_SOCK ZDOTDIR";

#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Snapshot {
    /// Sets the options, and defines the functions and aliases.
    pub script: String,
    pub exports: Vec<(String, String)>,
}

impl Shell {
    /// The line that makes a login shell print its state, if this shell has snapshots.
    pub fn capture_line(&self) -> Option<&'static str> {
        match self.name().as_str() {
            "bash" | "sh" | "dash" => Some(include_str!("capture.sh")),
            "zsh" => Some(include_str!("capture.zsh")),
            _ => None,
        }
    }

    /// Whether it must be started with `-v`, for [`with_traced_functions`].
    pub fn needs_trace(&self) -> bool {
        matches!(self.name().as_str(), "sh" | "dash")
    }
}

impl Snapshot {
    /// Reads what [`Shell::capture_line`] printed, amid whatever the profile did. An export that
    /// `is_secret` is left out, and so is everything that spells out its value.
    pub fn parse(output: &str, is_secret: impl Fn(&str, &str) -> bool) -> Option<Self> {
        let (_, rest) = output.split_once(MARK)?;
        let (definitions, exports) = rest.split_once(MARK)?.0.split_once(EXPORTS)?;
        let exports = exports.split('\0').filter_map(|record| record.split_once('='));
        let (secrets, exports): (Vec<_>, Vec<_>) =
            exports.partition(|(name, value)| is_secret(name, value));
        // A short value, such as `true`, turns up by chance.
        let is_clean =
            |text: &str| !secrets.iter().any(|(_, value)| value.len() >= 8 && text.contains(value));
        let exports = exports.into_iter().filter(|(name, value)| {
            !is_among(name, PASSING) && !name.starts_with("BASH_FUNC_") && is_clean(value)
        });
        let exports = exports.map(|(name, value)| (name.to_owned(), value.to_owned())).collect();
        let script = script(definitions, &is_clean)?;
        // Each carrier may end a few bytes early, before a character.
        (script.len() <= CARRIERS.len() * (CARRIER_BYTES - 4)).then_some(Self { script, exports })
    }

    /// How `shell` runs `line` with the script loaded. The exports are the caller's to set.
    pub fn invocation(
        &self,
        shell: &Shell,
        line: &str,
        folder: &pinfold_paths::PathUri,
    ) -> Result<Invocation, String> {
        if self.script.is_empty() {
            return shell.invocation(line, false, folder);
        }
        let (mut variables, mut rest) = (Vec::new(), self.script.as_str());
        for name in CARRIERS {
            let (piece, more) = rest.split_at(rest.floor_char_boundary(CARRIER_BYTES));
            variables.push((name, piece.to_owned()));
            rest = more;
        }
        variables.push((LINE, line.to_owned()));
        // The second `eval` has the line parsed only once the aliases and options are there. All
        // of this is on one line, so that errors give the command's own line numbers.
        let (names, script) = (CARRIERS.join(" "), CARRIERS.join("$"));
        let line = format!(r#"eval "unset {names}; ${script}"; eval "unset {LINE}; ${LINE}""#);
        Ok(Invocation { variables, ..shell.invocation(&line, false, folder)? })
    }
}

fn script(definitions: &str, is_clean: &dyn Fn(&str) -> bool) -> Option<String> {
    let (mut options, mut aliases, mut search_path) = (String::new(), String::new(), None);
    let mut functions = BTreeMap::new();
    for record in definitions.split('\0') {
        match record.split_at_checked(1)? {
            ("o", listing) => options.extend(listing.lines().filter_map(option)),
            ("p", folders) => search_path = Some(folders),
            ("f", text) => functions.extend(text.split_once(' ').filter(|_| is_clean(text))),
            ("a", listing) => {
                let words = shlex::split(listing)?.into_iter().filter(|word| is_clean(word));
                aliases.extend(words.filter_map(|word| alias(&word)));
            }
            _ => return None,
        }
    }
    let mut functions = reachable(&functions, &aliases);
    if let Some(folders) = search_path.filter(|_| functions.contains("autoload")) {
        functions.insert_str(0, &format!("fpath=({folders})\n"));
    }
    // bash cannot parse a function with an extended pattern in it unless the option is on.
    let patterns = ["?(", "*(", "+(", "@(", "!("].iter().any(|start| functions.contains(start));
    if patterns && search_path.is_none() && !options.contains("extglob") {
        options += "shopt -s extglob\n";
    }
    if !aliases.is_empty() && definitions.contains(" expand_aliases\n") {
        aliases += "shopt -s expand_aliases\n";
    }
    Some(options + &functions + &aliases)
}

/// A line of `set +o`, `shopt -p` or zsh's `setopt`, if it turns on an option that is kept.
fn option(line: &str) -> Option<String> {
    match line.split(' ').collect::<Vec<_>>()[..] {
        ["set", "-o", name] if is_among(name, SET_OPTIONS) => Some(format!("{line}\n")),
        ["shopt", "-s", name] if is_among(name, BASH_OPTIONS) => Some(format!("{line}\n")),
        [name] if is_among(name, ZSH_OPTIONS) => Some(format!("setopt {name}\n")),
        _ => None,
    }
}

fn alias(definition: &str) -> Option<String> {
    let (name, value) = definition.split_once('=')?;
    // `rm -i` and the like would ask a question that nobody answers, and then do nothing.
    let is_question = |word: &str| {
        word.starts_with("--interactive")
            || word.starts_with('-') && !word.starts_with("--") && word.contains(['i', 'I'])
    };
    let asks = is_among(name, "cp ln mv rm") && value.split(' ').any(is_question);
    let is_kept = !asks && !is_among(name, FOR_TYPING) && !name.starts_with(['-', '+']);
    is_kept.then(|| format!("\\alias {}\n", quoted(definition)))
}

/// The functions' text. One whose name starts with `_` is kept only if another part names it:
/// most are for completion, and they would be most of the script.
fn reachable(functions: &BTreeMap<&str, &str>, aliases: &str) -> String {
    let is_public = |name: &&str| !name.starts_with('_') && !is_among(name, FOR_TYPING);
    let mut kept: BTreeSet<_> = functions.keys().copied().filter(is_public).collect();
    let mut unread: Vec<_> = kept.iter().map(|name| functions[name]).chain([aliases]).collect();
    while let Some(text) = unread.pop() {
        let words = text.split(|c: char| !c.is_alphanumeric() && !"_-:.".contains(c));
        for (name, body) in words.filter_map(|word| functions.get_key_value(word)) {
            unread.extend(kept.insert(name).then_some(body));
        }
    }
    kept.into_iter().map(|name| functions[name]).collect()
}

fn is_among(name: &str, names: &str) -> bool {
    names.split_whitespace().any(|other| other == name)
}

/// Never `''` within the quotes, which zsh can be set to read as a quote.
fn quoted(text: &str) -> String {
    let parts =
        text.split('\'').map(|it| if it.is_empty() { String::new() } else { format!("'{it}'") });
    parts.collect::<Vec<_>>().join(r"\'")
}
