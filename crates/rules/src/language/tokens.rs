//! Splits a rules file into names, strings and signs.

use std::fmt;

use super::{Result, mistake};

#[derive(Clone, PartialEq, Eq)]
pub(super) enum Kind {
    Name(String),
    Text(String),
    Sign(char),
    /// A line's end outside brackets.
    End,
}

pub(super) struct Token {
    pub kind: Kind,
    pub line: usize,
    pub column: usize,
}

struct Reader<'a> {
    rest: &'a str,
    line: usize,
    column: usize,
}

/// Each statement, the last too, is followed by one `End`.
pub(super) fn split(text: &str) -> Result<Vec<Token>> {
    let mut reader = Reader { rest: text, line: 1, column: 0 };
    let (mut tokens, mut open) = (Vec::<Token>::new(), Vec::new());
    loop {
        let Reader { line, column, .. } = reader;
        let in_statement = tokens.last().is_some_and(|last| last.kind != Kind::End);
        let Some(c) = reader.next() else {
            if let Some((sign, line)) = open.pop() {
                return mistake(line, format!("this `{sign}` is never closed"));
            }
            tokens.extend(in_statement.then_some(Token { kind: Kind::End, line, column }));
            return Ok(tokens);
        };
        let kind = match c {
            '\n' if open.is_empty() && in_statement => Kind::End,
            // Text from a web page has other spaces, and joined files have a mark in the middle.
            _ if c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}') => continue,
            '\\' if reader.skip("\n") => continue,
            '#' => {
                reader.take_while(|c| c != '\n');
                continue;
            }
            '"' | '\'' => reader.string(c, false)?,
            'r' if reader.skip("\"") => reader.string('"', true)?,
            'r' if reader.skip("'") => reader.string('\'', true)?,
            _ if c.is_alphabetic() || c == '_' => {
                Kind::Name(format!("{c}{}", reader.take_while(|c| c.is_alphanumeric() || c == '_')))
            }
            '(' | '[' => {
                open.push((c, line));
                Kind::Sign(c)
            }
            ')' | ']' => {
                open.pop();
                Kind::Sign(c)
            }
            ',' | '=' | '+' | ':' => Kind::Sign(c),
            _ => {
                return mistake(line, format!("`{c}` has no meaning here; put text in \"quotes\""));
            }
        };
        tokens.push(Token { kind, line, column });
    }
}

impl<'a> Reader<'a> {
    fn next(&mut self) -> Option<char> {
        let c = self.rest.chars().next()?;
        self.rest = &self.rest[c.len_utf8()..];
        (self.line, self.column) =
            if c == '\n' { (self.line + 1, 0) } else { (self.line, self.column + 1) };
        Some(c)
    }

    fn skip(&mut self, text: &str) -> bool {
        self.rest.starts_with(text) && text.chars().all(|_| self.next().is_some())
    }

    fn take_while(&mut self, wanted: impl Fn(char) -> bool) -> &'a str {
        let taken = self.rest.split(|c| !wanted(c)).next().unwrap_or_default();
        self.skip(taken);
        taken
    }

    /// The first quote has been read.
    fn string(&mut self, quote: char, is_raw: bool) -> Result<Kind> {
        let (line, mut text) = (self.line, String::new());
        let is_long = self.skip(&quote.to_string().repeat(2));
        let end = quote.to_string().repeat(if is_long { 3 } else { 1 });
        while !self.skip(&end) {
            match self.next().filter(|&c| is_long || c != '\n') {
                None => return mistake(line, format!("this string lacks its closing {end}")),
                Some('\\') if is_raw => text.extend(['\\'].into_iter().chain(self.next())),
                Some('\\') => self.escape(&mut text)?,
                Some(c) => text.push(c),
            }
        }
        Ok(Kind::Text(text))
    }

    fn escape(&mut self, text: &mut String) -> Result<()> {
        match self.next() {
            None | Some('\n') => {}
            Some('n') => text.push('\n'),
            Some('r') => text.push('\r'),
            Some('t') => text.push('\t'),
            Some(c @ ('\\' | '"' | '\'')) => text.push(c),
            Some('x') => text.push(self.code(2)?),
            Some('u') => text.push(self.code(4)?),
            Some('U') => text.push(self.code(8)?),
            Some(c) => text.extend(['\\', c]),
        }
        Ok(())
    }

    fn code(&mut self, length: usize) -> Result<char> {
        let digits = self.rest.get(..length).unwrap_or_default();
        match u32::from_str_radix(digits, 16).ok().and_then(char::from_u32) {
            Some(c) if self.skip(digits) => Ok(c),
            _ => mistake(self.line, "this escape names no character; write a backslash as \\\\"),
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "`{name:.60}`"),
            Self::Text(text) => write!(f, "\"{text:.60}\""),
            Self::Sign(sign) => write!(f, "`{sign}`"),
            Self::End => f.write_str("the end of the line"),
        }
    }
}
