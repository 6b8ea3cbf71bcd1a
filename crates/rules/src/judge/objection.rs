//! Finds the `forbidden` and `prompt` rules that a line may meet.

use std::collections::{HashMap, HashSet};
use std::fmt;

use pinfold_shell::Dialect;

use super::calls::{Call, Calls};
use super::{is_option, program_name};
use crate::{Decision, Rule, Rules};

/// A rule that stands in a line's way.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Objection {
    /// `Prompt` or `Forbidden`. A line that only may break a `forbidden` rule is put to the user.
    pub decision: Decision,
    pub rule: Rule,
    /// Why it is not certain that the line meets the rule.
    pub doubt: Option<&'static str>,
}

/// How sure it is that a call is a rule's command.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    No,
    Maybe,
    Yes,
}

impl Rules {
    /// The strictest objection to a line, if there is any.
    pub fn objection(&self, dialect: Dialect, line: &str) -> Option<Objection> {
        self.objecting().next()?;
        self.objection_to(&Calls::of(dialect, line), line)
    }

    pub(super) fn objecting(&self) -> impl DoubleEndedIterator<Item = &Rule> {
        self.rules.iter().filter(|rule| rule.decision != Decision::Allow)
    }

    pub(super) fn objection_to(&self, calls: &Calls, line: &str) -> Option<Objection> {
        let mentions = Mentions::of(line);
        // So that a rule looks only at the calls that may be its own, and at each of them once.
        let mut by_program = HashMap::<_, HashSet<&Call>>::new();
        for call in &calls.list {
            by_program.entry(call[0].as_deref().map(program_name)).or_default().insert(call);
        }
        let calls_of = |program| by_program.get(&program).into_iter().flatten();
        let judge = |rule| {
            let is_mentioned = mentions.has_all(rule);
            let fit = |call: &&Call| arguments_fit(rule, call, &mentions);
            let named = programs_of(rule).flat_map(|name| calls_of(Some(name))).map(fit);
            let may_be_computed = calls_of(None)
                .any(|call| is_mentioned || rule.pattern.0.len() > 1 && fit(call) == Fit::Yes);
            let fits = named.chain(may_be_computed.then_some(Fit::Maybe));
            let (decision, doubt) = match (fits.max().unwrap_or(Fit::No), calls.unreadable) {
                (Fit::Yes, _) => (rule.decision, None),
                (_, reason @ Some(_)) if is_mentioned => (rule.decision, reason),
                _ if calls.runs_made_text && is_mentioned => {
                    (rule.decision, Some("it runs text as a command"))
                }
                (Fit::Maybe, _) => {
                    let decision = if is_mentioned { rule.decision } else { Decision::Prompt };
                    (decision, Some("a word in it is known only once it runs"))
                }
                (Fit::No, reason) => (Decision::Prompt, Some(reason?)),
            };
            Some((decision, doubt, rule))
        };
        let found = self.objecting().rev().filter_map(judge);
        let (decision, doubt, rule) = found
            .max_by_key(|(decision, doubt, rule)| (*decision, doubt.is_none(), rule.decision))?;
        Some(Objection { decision, rule: rule.clone(), doubt })
    }
}

fn programs_of(rule: &Rule) -> impl Iterator<Item = String> {
    rule.pattern.0[0].iter().map(|path| program_name(path))
}

/// Options may stand between the rule's words, and an option that it names may stand anywhere.
fn arguments_fit(rule: &Rule, call: &Call, mentions: &Mentions) -> Fit {
    let is_call = |words: &Vec<String>| words.iter().map(Some).eq(call.iter().map(Option::as_ref));
    if rule.exceptions.iter().any(is_call) {
        return Fit::No;
    }
    let arguments = &call[1..];
    let (options, words): (Vec<_>, Vec<_>) =
        rule.pattern.0[1..].iter().partition(|choices| choices.iter().all(|it| is_option(it)));
    let option_fit = |choices: &&Vec<String>| {
        if arguments.iter().flatten().any(|word| choices.iter().any(|it| has_option(word, it))) {
            Fit::Yes
        } else if arguments.contains(&None) && mentions.has_one(choices) {
            Fit::Maybe
        } else {
            Fit::No
        }
    };
    options.iter().map(option_fit).fold(words_fit(&words, arguments), Fit::min)
}

/// `--force=x` has `--force`, and `-vfr` has `-rf`.
fn has_option(word: &str, option: &str) -> bool {
    let letters = |text: &'_ str| {
        let letters = text.strip_prefix('-').filter(|it| (1..=4).contains(&it.len()));
        letters.filter(|it| it.chars().all(char::is_alphabetic)).map(str::to_owned)
    };
    word.split('=').next() == Some(option)
        || word == option
        || letters(word)
            .zip(letters(option))
            .is_some_and(|(given, wanted)| wanted.chars().all(|letter| given.contains(letter)))
}

/// Which options take a value is not known, so the word after one is tried both ways.
fn words_fit(wanted: &[&Vec<String>], arguments: &[Option<String>]) -> Fit {
    // The numbers of wanted words that may have been seen so far.
    let (mut counts, mut after_option, mut fit) = (vec![0], false, Fit::No);
    for word in arguments {
        if counts.is_empty() || counts.contains(&wanted.len()) {
            break;
        }
        let Some(word) = word else {
            if !std::mem::take(&mut after_option) {
                fit = Fit::Maybe;
            }
            continue;
        };
        let matched = counts.iter().filter(|count| wanted[**count].contains(word));
        let mut next: Vec<_> = matched.map(|count| count + 1).collect();
        if is_option(word) || after_option {
            next.extend(&counts);
            next.sort_unstable();
            next.dedup();
        }
        after_option = is_option(word) && !word.contains('=') && !word.starts_with("--no-");
        counts = next;
    }
    if counts.contains(&wanted.len()) { Fit::Yes } else { fit }
}

/// The words anywhere in a line's text, whatever they mean there.
struct Mentions(HashSet<String>);

impl Mentions {
    fn of(line: &str) -> Self {
        let unquoted = line.replace(['"', '\'', '\\', '^', '`'], "");
        let unescaped = line.replace("\\n", " ");
        Self([line, &unquoted, &unescaped].into_iter().flat_map(pieces).collect())
    }

    fn has_one(&self, choices: &[String]) -> bool {
        choices.iter().any(|word| pieces(word).all(|piece| self.0.contains(&piece)))
    }

    fn has_all(&self, rule: &Rule) -> bool {
        self.has_one(&programs_of(rule).collect::<Vec<_>>())
            && rule.pattern.0[1..].iter().all(|choices| self.has_one(choices))
    }
}

fn pieces(text: &str) -> impl Iterator<Item = String> {
    let pieces = text.split(|c: char| !c.is_alphanumeric() && c != '_');
    pieces.filter(|piece| !piece.is_empty()).map(str::to_lowercase)
}

impl fmt::Display for Objection {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (self.doubt, self.rule.decision) {
            (Some(doubt), _) => write!(f, "it may fall under {}, and {doubt}", self.rule),
            (None, Decision::Forbidden) => write!(f, "it is forbidden by {}", self.rule),
            (None, _) => write!(f, "it needs the user's approval under {}", self.rule),
        }
    }
}
