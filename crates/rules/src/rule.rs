//! One `prefix_rule`.

use std::fmt;

/// Stricter decisions sort last.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Decision {
    /// Answers yes where the user would be asked.
    Allow,
    Prompt,
    Forbidden,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub pattern: Pattern,
    pub decision: Decision,
    pub justification: Option<String>,
    /// Its file and line.
    pub place: String,
    /// The commands that its author says it does not match.
    pub(crate) exceptions: Vec<Vec<String>>,
}

/// A command's first words, each with its alternatives.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern(pub(crate) Vec<Vec<String>>);

impl Pattern {
    pub fn of(words: &[String]) -> Self {
        Self(words.iter().map(|word| vec![word.clone()]).collect())
    }

    /// Whether the words start just so. `None` is a word that is not known beforehand.
    pub(crate) fn starts<'a>(&self, mut words: impl Iterator<Item = Option<&'a str>>) -> bool {
        let is_next = |choices: &Vec<String>| {
            words.next().flatten().is_some_and(|word| choices.iter().any(|it| it == word))
        };
        !self.0.is_empty() && self.0.iter().all(is_next)
    }
}

impl fmt::Display for Decision {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Allow => "allow",
            Self::Prompt => "prompt",
            Self::Forbidden => "forbidden",
        })
    }
}

/// As a shell would take it, with `|` between alternatives.
impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = |choices: &Vec<String>| {
            choices.iter().map(|word| pinfold_policy::quoted(word)).collect::<Vec<_>>().join("|")
        };
        f.pad(&pinfold_config::printable(self.0.iter().map(place).collect::<Vec<_>>().join(" ")))
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "the rule for `{:.200}` at {}", self.pattern, self.place)?;
        match &self.justification {
            Some(why) => write!(f, " ({:.500})", pinfold_config::printable(why)),
            None => Ok(()),
        }
    }
}
