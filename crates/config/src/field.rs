//! Reads typed values out of a document, with errors that say where.

use std::fmt::Display;
use std::path::Path;

use crate::Error;
use crate::document::{Document, Node, Value};
use crate::error::{nearest, quoted};

/// A key, and what it does to a `T`.
pub(crate) type Key<T> = (&'static str, fn(&mut T, Field<'_>) -> Result<(), Error>);

/// The keys of one kind of table.
pub(crate) struct Table<T: 'static> {
    pub keys: &'static [Key<T>],
    /// Codex CLI's keys that are safe to ignore.
    pub ignored: &'static [&'static str],
}

/// A name that is looked up once every layer is read, and where it was written.
#[derive(Clone, Debug)]
pub(crate) struct Reference {
    pub name: String,
    pub place: String,
}

/// A value, and the keys that lead to it.
#[derive(Clone, Copy)]
pub(crate) struct Field<'a> {
    pub name: &'a str,
    node: &'a Node,
    parent: Option<&'a Field<'a>>,
    document: &'a Document,
}

impl<'a> Field<'a> {
    pub fn root(document: &'a Document) -> Self {
        Self { name: "", node: &document.root, parent: None, document }
    }

    pub fn value(&self) -> &'a Value {
        &self.node.value
    }

    /// The folder of the file that holds it.
    pub fn folder(&self) -> Option<&'a Path> {
        self.document.path.as_deref()?.parent()
    }

    /// The whole dotted key.
    pub fn key(&self) -> String {
        let bare = |c: char| c.is_ascii_alphanumeric() || c == '_' || c == '-';
        let name = match self.name.chars().all(bare) {
            true => self.name.to_owned(),
            false => format!("\"{}\"", self.name),
        };
        match self.parent {
            Some(parent) if parent.parent.is_some() => format!("{}.{name}", parent.key()),
            _ => name,
        }
    }

    fn place(&self) -> String {
        match &self.document.path {
            Some(path) => format!("{}:{}", path.display(), self.node.line),
            None => "-c".to_owned(),
        }
    }

    pub fn error(&self, problem: impl Display) -> Error {
        Error::at(self.place(), format_args!("{}: {problem}", quoted(&self.key())))
    }

    fn expected(&self, wanted: &str) -> Error {
        let found = match self.value() {
            Value::Text(_) => "text",
            Value::Integer(_) => "a number",
            Value::Fraction(_) => "a fraction",
            Value::Flag(_) => "true or false",
            Value::List(_) => "a list",
            Value::Table(_) => "a table",
            Value::Other(kind) => kind,
        };
        self.error(format_args!("expected {wanted}, found {found}"))
    }

    /// Notes that this key has no effect.
    pub fn ignore(&self) -> Result<(), Error> {
        self.document.ignored.borrow_mut().insert(self.key());
        Ok(())
    }

    /// Rejects a Codex CLI key that restricts something there.
    pub fn refuse(&self, instead: &str) -> Result<(), Error> {
        Err(self.error(format_args!(
            "pinfold does not enforce this, and ignoring it would loosen the policy; {instead}"
        )))
    }

    pub fn text(&self) -> Result<&'a str, Error> {
        match self.value() {
            Value::Text(text) if text.contains('\0') => Err(self.error("remove the NUL character")),
            Value::Text(text) => Ok(text),
            _ => Err(self.expected("text in quotes")),
        }
    }

    pub fn flag(&self) -> Result<bool, Error> {
        match self.value() {
            Value::Flag(flag) => Ok(*flag),
            _ => Err(self.expected("true or false")),
        }
    }

    /// Reads it as a flag's value would be read. A whole number needs no quotes.
    pub fn parse<T>(&self, parse: impl Fn(&str) -> Result<T, String>) -> Result<T, Error> {
        let parsed = match self.value() {
            Value::Integer(number) => parse(&number.to_string()),
            _ => parse(self.text()?),
        };
        parsed.map_err(|problem| self.error(problem))
    }

    pub fn reference(&self) -> Result<Reference, Error> {
        Ok(Reference { name: self.text()?.to_owned(), place: self.place() })
    }

    pub fn list<T>(&self, parse: impl Fn(&str) -> Result<T, String>) -> Result<Vec<T>, Error> {
        self.items()?.map(|item| item.parse(&parse)).collect()
    }

    pub fn items(&self) -> Result<impl Iterator<Item = Self>, Error> {
        let Value::List(items) = self.value() else { return Err(self.expected("a list")) };
        Ok(items.iter().map(|node| Self { node, ..*self }))
    }

    pub fn entries(&self) -> Result<impl Iterator<Item = Field<'_>>, Error> {
        let Value::Table(entries) = self.value() else { return Err(self.expected("a table")) };
        let (parent, document) = (Some(self), self.document);
        Ok(entries.iter().map(move |(name, node)| Field { name, node, parent, document }))
    }

    pub fn child(&self, name: &str) -> Option<Field<'_>> {
        self.entries().ok()?.find(|entry| entry.name == name)
    }

    pub fn has_sibling(&self, name: &str) -> bool {
        self.parent.is_some_and(|parent| parent.child(name).is_some())
    }

    /// Adds a table whose keys the user chooses to `map`.
    pub fn extend<K, V>(
        &self,
        map: &mut impl Extend<(K, V)>,
        parse_name: impl Fn(&str) -> Result<K, String>,
        read: impl Fn(&Field<'_>) -> Result<V, Error>,
    ) -> Result<(), Error> {
        for entry in self.entries()? {
            let name = parse_name(entry.name).map_err(|problem| entry.error(problem))?;
            map.extend([(name, read(&entry)?)]);
        }
        Ok(())
    }

    /// Writes a table with known keys into `target`.
    pub fn read<T>(&self, table: &Table<T>, target: &mut T) -> Result<(), Error> {
        for entry in self.entries()? {
            if let Some((_, apply)) = table.keys.iter().find(|(name, _)| *name == entry.name) {
                apply(target, entry)?;
            } else if table.ignored.contains(&entry.name) {
                entry.ignore()?;
            } else {
                let known = table.keys.iter().map(|(name, _)| name).chain(table.ignored);
                let nearest = nearest(entry.name, known.copied()).unwrap_or_default();
                let key = quoted(&entry.key());
                let problem = format!("unknown key {key}; the nearest known key is `{nearest}`");
                return Err(Error::at(entry.place(), problem));
            }
        }
        Ok(())
    }
}

/// Stores a value that was read, which lets a key's whole effect fit on one line.
pub(crate) fn set<T>(slot: &mut impl From<T>, value: Result<T, Error>) -> Result<(), Error> {
    *slot = value?.into();
    Ok(())
}
