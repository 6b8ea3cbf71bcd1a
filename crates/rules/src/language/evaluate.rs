//! Runs a file's statements straight from its tokens. A loop reads its body again for each item.

use std::collections::HashMap;

use super::tokens::{Kind, Token};
use super::{Result, Value, functions, mistake};
use crate::Rules;

const MAX_DEPTH: usize = 16;
/// Tokens read plus bytes copied, since loops and `x = x + x` multiply both.
const MAX_WORK: usize = 16 << 20;
/// What a token or a value counts for, besides its text.
const STEP: usize = 16;
const UNSUPPORTED: &[&str] = &["def", "if", "lambda", "load", "while"];

struct Evaluator<'a> {
    file: &'a str,
    tokens: &'a [Token],
    at: usize,
    variables: HashMap<&'a str, Value>,
    work: &'a mut usize,
    rules: Rules,
}

pub(super) fn file(file: &str, tokens: &[Token], work: &mut usize) -> Result<Rules> {
    let (variables, rules) = Default::default();
    let mut evaluator = Evaluator { file, tokens, at: 0, variables, work, rules };
    evaluator.block(0, 0)?;
    Ok(evaluator.rules)
}

impl<'a> Evaluator<'a> {
    /// The statements that are indented by at least `indent`.
    fn block(&mut self, indent: usize, depth: usize) -> Result<()> {
        while self.tokens.get(self.at).is_some_and(|token| token.column >= indent) {
            self.statement(depth)?;
        }
        Ok(())
    }

    fn statement(&mut self, depth: usize) -> Result<()> {
        let (first, second) = (self.peek(0), self.peek(1));
        match (&first.kind, &second.kind) {
            (Kind::Name(name), _) if name == "for" => return self.repeat(depth + 1),
            (Kind::Name(name), Kind::Sign('=')) => {
                self.at += 2;
                let value = self.sum(depth)?;
                self.variables.insert(name, value);
            }
            (Kind::Name(name), Kind::Sign('(')) if !UNSUPPORTED.contains(&name.as_str()) => {
                self.at += 2;
                let arguments = self.items(')', |this| this.argument(depth))?;
                let place = format!("{}:{}", self.file, first.line);
                self.spend(place.len())?;
                functions::call(name, arguments, first.line, place, &mut self.rules)?;
            }
            (Kind::Text(_), _) => _ = self.sum(depth)?,
            _ => return self.unexpected("`prefix_rule(...)`, `NAME = ...` or `for`"),
        }
        self.expect(&Kind::End)
    }

    fn repeat(&mut self, depth: usize) -> Result<()> {
        let keyword = self.next()?;
        let Kind::Name(name) = &self.peek(0).kind else { return self.unexpected("a name") };
        self.at += 1;
        self.expect(&Kind::Name("in".to_owned()))?;
        let Value::List(values) = self.sum(depth)? else {
            return mistake(keyword.line, "`for` needs a list");
        };
        self.expect(&Kind::Sign(':'))?;
        self.expect(&Kind::End)?;
        let (body, indent) = (self.at, keyword.column + 1);
        let is_inside = |at: usize| self.tokens.get(at).is_some_and(|it| it.column >= indent);
        if !is_inside(body) {
            return mistake(keyword.line, "`for` needs indented lines below it");
        }
        let is_past = |at: &usize| self.tokens[at - 1].kind == Kind::End && !is_inside(*at);
        let end = (body..self.tokens.len()).find(is_past).unwrap_or(self.tokens.len());
        self.spend(end - body)?;
        for value in values {
            self.variables.insert(name, value);
            self.at = body;
            self.block(indent, depth)?;
        }
        self.at = end;
        Ok(())
    }

    fn argument(&mut self, depth: usize) -> Result<(Option<&'a str>, Value)> {
        let name = match (&self.peek(0).kind, &self.peek(1).kind) {
            (Kind::Name(name), Kind::Sign('=')) => Some(name.as_str()),
            _ => None,
        };
        self.at += if name.is_some() { 2 } else { 0 };
        Ok((name, self.sum(depth)?))
    }

    fn sum(&mut self, depth: usize) -> Result<Value> {
        let mut sum = self.value(depth)?;
        while self.skip('+') {
            let line = self.peek(0).line;
            match (&mut sum, self.value(depth)?) {
                (Value::Text(text), Value::Text(more)) => *text += &more,
                (Value::List(list), Value::List(more)) => list.extend(more),
                _ => return mistake(line, "`+` joins two strings or two lists"),
            }
        }
        Ok(sum)
    }

    fn value(&mut self, depth: usize) -> Result<Value> {
        let Token { kind, line, .. } = self.next()?;
        let value = match kind {
            _ if depth > MAX_DEPTH => return mistake(*line, "this is nested too deeply"),
            Kind::Text(text) => Value::Text(text.clone()),
            Kind::Name(name) => match self.variables.get(name.as_str()) {
                Some(value) => value.clone(),
                None => {
                    return mistake(*line, format!("{kind} is not defined; put text in quotes"));
                }
            },
            Kind::Sign('[') => Value::List(self.items(']', |this| this.sum(depth + 1))?),
            Kind::Sign('(') => {
                let mut items = self.items(')', |this| this.sum(depth + 1))?;
                let is_tuple = items.len() != 1 || self.tokens[self.at - 2].kind == Kind::Sign(',');
                if is_tuple { Value::List(items) } else { items.remove(0) }
            }
            _ => return mistake(*line, format!("expected a string or a list, but found {kind}")),
        };
        match weight(&value, MAX_DEPTH) {
            Some(weight) => self.spend(weight).map(|()| value),
            None => mistake(*line, "this is nested too deeply"),
        }
    }

    /// What stands between commas, up to `close`.
    fn items<T>(&mut self, close: char, item: impl Fn(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = Vec::new();
        while !self.skip(close) {
            items.push(item(self)?);
            if !self.skip(',') && self.peek(0).kind != Kind::Sign(close) {
                return self.unexpected(&format!("`,` or `{close}`"));
            }
        }
        Ok(items)
    }

    /// The last token stands for all beyond it.
    fn peek(&self, ahead: usize) -> &'a Token {
        &self.tokens[(self.at + ahead).min(self.tokens.len() - 1)]
    }

    fn next(&mut self) -> Result<&'a Token> {
        let token = self.peek(0);
        self.spend(STEP)?;
        self.at += 1;
        Ok(token)
    }

    fn skip(&mut self, sign: char) -> bool {
        let found = self.peek(0).kind == Kind::Sign(sign);
        self.at += usize::from(found);
        found
    }

    fn expect(&mut self, kind: &Kind) -> Result<()> {
        if self.peek(0).kind == *kind { self.next().map(drop) } else { self.unexpected(kind) }
    }

    fn unexpected<T>(&self, wanted: &(impl std::fmt::Display + ?Sized)) -> Result<T> {
        let Token { kind, line, .. } = self.peek(0);
        match kind {
            Kind::Name(name) if name == "for" || UNSUPPORTED.contains(&name.as_str()) => mistake(
                *line,
                format!(
                    "pinfold does not read {kind} here; write the rules out, or use a `for` loop"
                ),
            ),
            _ => mistake(*line, format!("expected {wanted}, but found {kind}")),
        }
    }

    fn spend(&mut self, work: usize) -> Result<()> {
        *self.work += work;
        if *self.work > MAX_WORK {
            return mistake(self.peek(0).line, "the files make too many or too large rules");
        }
        Ok(())
    }
}

/// What it costs to copy, unless it is more than `depth` lists deep.
fn weight(value: &Value, depth: usize) -> Option<usize> {
    match value {
        Value::Text(text) => Some(STEP + text.len()),
        Value::List(items) => {
            let depth = depth.checked_sub(1)?;
            items.iter().try_fold(STEP, |sum, item| Some(sum + weight(item, depth)?))
        }
    }
}
