//! The functions that a rules file can call.

use super::{Mistake, Result, Value};
use crate::{Decision, Pattern, Rule, Rules};

const MAX_PATTERN_WORDS: usize = 256;

type Arguments<'a> = Vec<(Option<&'a str>, Value)>;
type Checked<T> = std::result::Result<T, String>;

pub(super) fn call(
    name: &str,
    arguments: Arguments,
    line: usize,
    place: String,
    rules: &mut Rules,
) -> Result<()> {
    let outcome = match name {
        "prefix_rule" => prefix_rule(arguments, place).map(|rule| {
            // A loop may make thousands from one line.
            let is_new = |warning: &String| rules.warnings.last() != Some(warning);
            rules.warnings.extend(lookalike_warning(&rule).filter(is_new));
            rules.rules.push(rule);
        }),
        "network_rule" => network_rule(arguments, &place).map(|it| rules.warnings.push(it)),
        // It limits which paths Codex CLI takes for a program's name. Here an `allow` rule takes
        // none, and any other rule takes all.
        "host_executable" => Ok(()),
        _ => Err(format!("there is no function `{name:.60}`; use `prefix_rule`")),
    };
    outcome.map_err(|problem| Mistake(line, problem))
}

fn prefix_rule(arguments: Arguments, place: String) -> Checked<Rule> {
    let [pattern, decision, matching, not_matching, justification] =
        bind(arguments, ["pattern", "decision", "match", "not_match", "justification"])?;
    let decision = match decision.map(|it| text(it, "decision")).transpose()?.as_deref() {
        None | Some("allow") => Decision::Allow,
        Some("prompt") => Decision::Prompt,
        Some("forbidden") => Decision::Forbidden,
        Some(other) => {
            return Err(format!("`{other:.60}` is no decision; use allow, prompt or forbidden"));
        }
    };
    let pattern = self::pattern(pattern)?;
    let exceptions = examples(not_matching, "not_match")?;
    for (examples, wanted) in [(&examples(matching, "match")?, true), (&exceptions, false)] {
        let matches = |words: &[String]| pattern.starts(words.iter().map(|it| Some(it.as_str())));
        if let Some(example) = examples.iter().find(|words| matches(words) != wanted) {
            let fault = if wanted { "does not match" } else { "matches the not_match example" };
            return Err(format!("`{pattern:.200}` {fault} `{:.200}`", example.join(" ")));
        }
    }
    let justification = justification.map(|it| text(it, "justification")).transpose()?;
    Ok(Rule { pattern, decision, justification, place, exceptions })
}

/// Such a rule seems to forbid something, and forbids nothing.
fn lookalike_warning(Rule { pattern, place, .. }: &Rule) -> Option<String> {
    let mut characters = pattern.0.iter().flatten().flat_map(|word| word.chars());
    let found = pinfold_config::printable(characters.find(|&c| pinfold_config::is_lookalike(c))?);
    Some(format!("{place}: the pattern holds `{found}`, and matches only commands that do too"))
}

fn pattern(value: Option<Value>) -> Checked<Pattern> {
    let wrong =
        || "`pattern` must list a command's first words, as in [\"git\", \"push\"]".to_owned();
    let Some(Value::List(places)) = value else { return Err(wrong()) };
    if places.len() > MAX_PATTERN_WORDS {
        return Err(format!("`pattern` has more than the limit of {MAX_PATTERN_WORDS} words"));
    }
    let choices = |place| match place {
        Value::Text(word) => Ok(vec![word]),
        Value::List(words) if words.is_empty() => Err("a list of alternatives is empty".to_owned()),
        Value::List(words) => words.into_iter().map(|word| text(word, "pattern")).collect(),
    };
    let places = places.into_iter().map(choices).collect::<Checked<Vec<_>>>()?;
    // `["git push"]` would never match, and so forbid nothing. A path may hold a space.
    let is_no_program =
        |it: &String| it.is_empty() || it.contains(' ') && !it.contains(['/', '\\']);
    match places.first() {
        Some(programs) if !programs.iter().any(is_no_program) => Ok(Pattern(places)),
        _ => Err(wrong()),
    }
}

fn examples(value: Option<Value>, name: &str) -> Checked<Vec<Vec<String>>> {
    let words = |example| match example {
        Value::Text(line) => shlex::split(&line)
            .ok_or_else(|| format!("the example `{line:.200}` has a quote that is never closed")),
        Value::List(words) => words.into_iter().map(|word| text(word, name)).collect(),
    };
    match value {
        None => Ok(Vec::new()),
        Some(Value::List(examples)) => examples.into_iter().map(words).collect(),
        Some(Value::Text(_)) => Err(format!("`{name}` must be a list of commands")),
    }
}

/// Hosts belong to the profile. Leaving a rule out is safe only if it would have allowed one.
fn network_rule(arguments: Arguments, place: &str) -> Checked<String> {
    let [_, _, decision, _] = bind(arguments, ["host", "protocol", "decision", "justification"])?;
    let advice = "list the host under `network.domains` in a permission profile";
    match decision {
        Some(Value::Text(decision)) if decision == "allow" => {
            Ok(format!("{place}: `network_rule` is left out; {advice}"))
        }
        _ => Err(format!("pinfold cannot follow this `network_rule`; remove it, and {advice}")),
    }
}

/// Puts the arguments in the order of `names`.
fn bind<const N: usize>(arguments: Arguments, names: [&str; N]) -> Checked<[Option<Value>; N]> {
    let mut bound = [const { None }; N];
    for (position, (name, value)) in arguments.into_iter().enumerate() {
        let index = name.map_or(Some(position), |name| names.iter().position(|it| *it == name));
        let Some(index) = index.filter(|index| *index < N) else {
            let name = name.map_or("further argument".to_owned(), |it| format!("`{it:.60}`"));
            return Err(format!("there is no {name}; the arguments are {}", names.join(", ")));
        };
        if bound[index].replace(value).is_some() {
            return Err(format!("`{}` is given twice", names[index]));
        }
    }
    Ok(bound)
}

fn text(value: Value, name: &str) -> Checked<String> {
    match value {
        Value::Text(text) => Ok(text),
        Value::List(_) => Err(format!("`{name}` has a list where a string belongs")),
    }
}
