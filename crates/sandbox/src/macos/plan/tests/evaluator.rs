//! Evaluates the part of Seatbelt's language that the planner emits, from `sandbox-exec`'s own
//! arguments. It panics on anything else.

use std::collections::HashMap;

use regex_automata::nfa::thompson;
use regex_automata::nfa::thompson::pikevm::PikeVM;
use regex_automata::util::syntax;

#[derive(Debug)]
enum Form {
    Word(String),
    Text(String),
    List(Vec<Form>),
}

fn parse(source: &str) -> Vec<Form> {
    let mut open = vec![Vec::new()];
    let mut rest = source.trim_start();
    while let Some(first) = rest.chars().next() {
        let (form, after) = match first {
            ';' => (None, rest.split_once('\n').unwrap().1),
            '(' => {
                open.push(Vec::new());
                (None, &rest[1..])
            }
            ')' => (open.pop().map(Form::List), &rest[1..]),
            '"' | '#' => {
                let (text, after) = rest.split_once('"').unwrap().1.split_once('"').unwrap();
                (Some(Form::Text(text.to_owned())), after)
            }
            _ => {
                let (word, after) = rest.split_at(rest.find([' ', '\n', ')']).unwrap());
                (Some(Form::Word(word.to_owned())), after)
            }
        };
        open.last_mut().unwrap().extend(form);
        rest = after.trim_start();
    }
    assert_eq!(open.len(), 1, "unbalanced");
    open.remove(0)
}

enum Filter {
    Regex(Box<PikeVM>),
    All(Vec<Filter>),
    Not(Box<Filter>),
    /// `local` or `remote`, and what must hold at that end.
    End(String, Box<Filter>),
    /// Any other filter, with its values.
    Plain(String, Vec<String>),
}

impl Filter {
    fn matches(&self, facts: &[(&str, &str)]) -> bool {
        let fact = |name: &str| facts.iter().find(|fact| fact.0 == name).map(|fact| fact.1);
        match self {
            Self::Regex(regex) => {
                fact("path").is_some_and(|path| regex.is_match(&mut regex.create_cache(), path))
            }
            Self::All(filters) => filters.iter().all(|filter| filter.matches(facts)),
            Self::Not(filter) => !filter.matches(facts),
            Self::End(end, filter) => fact("end") == Some(end) && filter.matches(facts),
            Self::Plain(name, values) => values.iter().any(|value| match name.as_str() {
                "literal" => fact("path") == Some(value),
                "subpath" => fact("path").is_some_and(|path| {
                    format!("{path}/").starts_with(&format!("{}/", value.trim_end_matches('/')))
                }),
                "ip" => fact("ip").is_some_and(|address| {
                    address
                        .split(':')
                        .zip(value.split(':'))
                        .all(|(is, wanted)| wanted == "*" || is == wanted)
                }),
                _ => match name.strip_suffix("-prefix") {
                    Some(name) => fact(name).is_some_and(|fact| fact.starts_with(value.as_str())),
                    None => fact(name) == Some(value),
                },
            }),
        }
    }
}

struct Rule {
    allows: bool,
    operations: Vec<String>,
    filters: Vec<Filter>,
}

pub struct Seatbelt(Vec<Rule>);

struct Parameters<'a>(HashMap<&'a str, &'a str>);

#[rustfmt::skip]
const PLAIN_FILTERS: &[&str] = &[
    "literal", "subpath", "vnode-type", "extension", "target", "global-name", "local-name",
    "xpc-service-name-prefix", "sysctl-name", "sysctl-name-prefix", "ipc-posix-name",
    "ipc-posix-name-prefix", "iokit-registry-entry-class", "socket-domain", "socket-protocol",
    "ioctl-command", "fcntl-command", "iokit-user-client-class", "iokit-connection",
    "xpc-service-name",
];

fn split(form: &Form) -> (&str, &[Form]) {
    match form {
        Form::List(list) if let [Form::Word(head), rest @ ..] = &list[..] => (head, rest),
        _ => panic!("{form:?} is no call"),
    }
}

impl Parameters<'_> {
    fn value(&self, form: &Form) -> String {
        match form {
            Form::Word(text) | Form::Text(text) => text.clone(),
            _ => match split(form) {
                ("param", [Form::Text(name)]) => self.0[name.as_str()].to_owned(),
                _ => panic!("{form:?} is no value"),
            },
        }
    }

    fn filter(&self, form: &Form) -> Filter {
        match split(form) {
            ("regex", [regex]) => {
                let regex = self.value(regex);
                assert!(!regex.replace(r"\(", "").contains("(?"), "{regex} has flags");
                let mut builder = PikeVM::builder();
                builder.syntax(syntax::Config::new().unicode(false).utf8(false));
                builder.thompson(thompson::Config::new().utf8(false));
                Filter::Regex(builder.build(&regex).unwrap().into())
            }
            ("require-all", parts) => {
                Filter::All(parts.iter().map(|part| self.filter(part)).collect())
            }
            ("require-not", [part]) => Filter::Not(self.filter(part).into()),
            (end @ ("local" | "remote"), [Form::Word(family), place]) => {
                let place = match family.as_str() {
                    "ip" => Filter::Plain("ip".to_owned(), vec![self.value(place)]),
                    "tcp" => Filter::All(vec![
                        Filter::Plain("ip".to_owned(), vec![self.value(place)]),
                        Filter::Plain("protocol".to_owned(), vec!["tcp".to_owned()]),
                    ]),
                    "unix-socket" => self.filter(place),
                    _ => panic!("{family} is no family"),
                };
                Filter::End(end.to_owned(), place.into())
            }
            (name, values) if PLAIN_FILTERS.contains(&name) => Filter::Plain(
                name.to_owned(),
                values.iter().map(|value| self.value(value)).collect(),
            ),
            _ => panic!("{form:?} is no filter"),
        }
    }

    fn rule(&self, form: &Form) -> Rule {
        let (verdict @ ("allow" | "deny"), parts) = split(form) else {
            panic!("{form:?} is no rule")
        };
        let mut rule =
            Rule { allows: verdict == "allow", operations: Vec::new(), filters: Vec::new() };
        for part in parts {
            match part {
                Form::Word(operation) => rule.operations.push(operation.clone()),
                _ if split(part).0 == "with" => _ = self.value(&split(part).1[1]),
                _ => rule.filters.push(self.filter(part)),
            }
        }
        rule
    }
}

impl Seatbelt {
    pub fn new(arguments: &[String]) -> Self {
        let [flag, text, definitions @ .., last] = arguments else { panic!("too few arguments") };
        assert_eq!((flag.as_str(), last.as_str()), ("-p", "--"));
        let pairs = definitions.iter().map(|one| one.strip_prefix("-D")?.split_once('='));
        let parameters = Parameters(pairs.map(Option::unwrap).collect());
        let forms = parse(text);
        assert_eq!(split(&forms[0]).0, "version");
        Self(forms[1..].iter().map(|form| parameters.rule(form)).collect())
    }

    /// Accounts differ on whether a rule for one operation beats a later one for its family, so
    /// both readings must agree.
    pub fn allows(&self, operation: &str, facts: &[(&str, &str)]) -> bool {
        let last = |names: &dyn Fn(&str) -> bool| {
            let applies = |rule: &&Rule| {
                rule.operations.iter().any(|name| names(name))
                    && (rule.filters.is_empty()
                        || rule.filters.iter().any(|one| one.matches(facts)))
            };
            self.0.iter().rev().find(applies).map(|rule| rule.allows)
        };
        let covers = |name: &str| {
            name == operation
                || name == "default"
                || name.strip_suffix('*').is_some_and(|family| operation.starts_with(family))
        };
        let in_order = last(&covers).expect("there is a default");
        let by_rank = last(&|name| name == operation).unwrap_or(in_order);
        assert_eq!(by_rank, in_order, "{operation} {facts:?} depends on the reading");
        in_order
    }

    pub fn allows_on(&self, operation: &str, path: &str) -> bool {
        self.allows(operation, &[("path", path)])
    }
}
