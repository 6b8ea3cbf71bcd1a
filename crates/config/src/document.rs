//! One layer of config as a tree whose nodes know their lines.

use std::cell::RefCell;
use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use toml::de::{DeTable, DeValue};

use crate::Error;
use crate::error::{listed, printable, quoted};
use crate::file::{self, Links};

/// More names than any known key has.
const DEEPEST_KEY: usize = 16;

/// A config file, or one `-c`.
pub(crate) struct Document {
    /// `None` for a `-c`.
    pub path: Option<PathBuf>,
    pub root: Node,
    /// The keys that were read and that have no effect.
    pub ignored: RefCell<BTreeSet<String>>,
}

pub(crate) struct Node {
    pub line: usize,
    pub value: Value,
}

pub(crate) enum Value {
    Text(String),
    Integer(i128),
    Fraction(f64),
    Flag(bool),
    List(Vec<Node>),
    Table(Vec<(String, Node)>),
    /// A kind of value that no key takes.
    Other(&'static str),
}

/// What a web page or a word processor puts for a space or a quote.
pub fn is_lookalike(c: char) -> bool {
    !c.is_ascii() && c.is_whitespace()
        || matches!(c, '\u{200b}' | '\u{2018}'..='\u{201f}' | '\u{2060}')
}

impl Document {
    /// One of the user's own files, if it exists.
    pub fn read(path: &Path) -> Result<Option<Self>, Error> {
        file::read(path, Links::Follow)?.map(|bytes| Self::parse(path, &bytes)).transpose()
    }

    pub fn parse(path: &Path, bytes: &[u8]) -> Result<Self, Error> {
        let line_ends: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at] == b'\n').collect();
        let line_of = |offset| line_ends.partition_point(|&end| end < offset) + 1;
        let error = |offset, problem: &str| {
            Error::at(format_args!("{}:{}", path.display(), line_of(offset)), problem)
        };
        let text = str::from_utf8(bytes).map_err(|cause| {
            error(cause.valid_up_to(), "this is not UTF-8 text; save the file as UTF-8")
        })?;
        let table = DeTable::parse(text).map_err(|cause| {
            let offset = cause.span().map_or(0, |span| span.start);
            let line = text.split('\n').nth(line_of(offset) - 1).unwrap_or_default();
            let hint = line.chars().find(|&c| is_lookalike(c)).map(|c| {
                format!(". The line holds `{c}`; type a plain space or quote in its place")
            });
            let hint = hint.unwrap_or_default();
            error(offset, &format!("this is not valid TOML: {}{hint}", cause.message()))
        })?;
        let root = Node { line: 1, value: convert(DeValue::Table(table.into_inner()), &line_of) };
        Ok(Self { path: Some(path.to_owned()), root, ignored: RefCell::default() })
    }

    /// Parses `KEY=VALUE`. A value that is not TOML is plain text.
    pub fn from_override(setting: &str) -> Result<Self, Error> {
        let keys_and_value = setting
            .match_indices('=')
            .take(DEEPEST_KEY)
            .find_map(|(at, _)| Some((split_key(setting[..at].trim())?, setting[at + 1..].trim())));
        let Some((keys, text)) = keys_and_value else {
            let problem = format!("{} is not KEY=VALUE, as in `-c model=NAME`", quoted(setting));
            return Err(Error::at("-c", problem));
        };
        let value = match DeValue::parse(text) {
            Ok(value) => convert(value.into_inner(), &|_| 1),
            Err(_) => Value::Text(text.to_owned()),
        };
        let wrap = |node, key| Node { line: 1, value: Value::Table(vec![(key, node)]) };
        let root = keys.into_iter().rev().fold(Node { line: 1, value }, wrap);
        Ok(Self { path: None, root, ignored: RefCell::default() })
    }

    /// One warning for all the keys that have no effect.
    pub fn warning(&self) -> Option<String> {
        let ignored = self.ignored.borrow();
        let keys: Vec<_> = ignored.iter().map(|key| quoted(key)).collect();
        let place = self.path.as_deref().unwrap_or(Path::new("-c")).display();
        (!keys.is_empty())
            .then(|| printable(format_args!("{place}: no effect in pinfold: {}", listed(&keys))))
    }
}

/// The names in a dotted key. Only a name with a dot in it needs quotes.
fn split_key(key: &str) -> Option<Vec<String>> {
    let mut names = Vec::new();
    if key.contains(['"', '\'']) {
        let line = format!("{key} = 0");
        let mut value = DeValue::Table(DeTable::parse(&line).ok()?.into_inner());
        while let DeValue::Table(table) = value {
            let (name, inner) = table.into_iter().next()?;
            names.push(name.into_inner().into_owned());
            value = inner.into_inner();
        }
    } else {
        names.extend(key.split('.').map(str::to_owned));
    }
    let well_formed = names.iter().all(|name| !name.is_empty()) && !key.contains('\n');
    (well_formed && names.len() <= DEEPEST_KEY).then_some(names)
}

fn convert(value: DeValue<'_>, line_of: &dyn Fn(usize) -> usize) -> Value {
    let node = |offset, value| Node { line: line_of(offset), value: convert(value, line_of) };
    match value {
        DeValue::String(text) => Value::Text(text.into_owned()),
        DeValue::Integer(number) => i128::from_str_radix(number.as_str(), number.radix())
            .map_or(Value::Other("a number out of range"), Value::Integer),
        DeValue::Boolean(flag) => Value::Flag(flag),
        DeValue::Float(number) => Value::Fraction(number.as_str().parse().unwrap_or(f64::NAN)),
        DeValue::Datetime(_) => Value::Other("a date"),
        DeValue::Array(items) => Value::List(
            items.into_iter().map(|item| node(item.span().start, item.into_inner())).collect(),
        ),
        DeValue::Table(table) => {
            let entries = table.into_iter().map(|(key, value)| {
                let node = node(key.span().start, value.into_inner());
                (key.into_inner().into_owned(), node)
            });
            Value::Table(entries.collect())
        }
    }
}
