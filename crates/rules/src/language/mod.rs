//! The part of Starlark that rules files use: strings, lists, `+`, variables, `for` and calls.
//!
//! The `starlark_syntax` crate would add some ninety others to the build, one of which runs code
//! before `main`.

mod evaluate;
mod functions;
mod tokens;

use crate::{Error, Rules};

/// A mistake, and the line that it is on.
struct Mistake(usize, String);

type Result<T> = std::result::Result<T, Mistake>;

fn mistake<T>(line: usize, problem: impl Into<String>) -> Result<T> {
    Err(Mistake(line, problem.into()))
}

#[derive(Clone)]
enum Value {
    Text(String),
    List(Vec<Value>),
}

/// `work` is what the files before it have cost. They share one limit, since all their rules are held.
pub(crate) fn read(
    file: &str,
    bytes: &[u8],
    work: &mut usize,
) -> std::result::Result<Rules, Error> {
    let file = &pinfold_config::printable(file);
    let evaluated = text(bytes).and_then(|text| evaluate::file(file, &tokens::split(&text)?, work));
    evaluated.map_err(|Mistake(line, problem)| {
        Error(format!("{file}:{line}: {}", pinfold_config::printable(problem)))
    })
}

fn text(bytes: &[u8]) -> Result<String> {
    match str::from_utf8(bytes) {
        // A lone CR ends a line too, or a comment would swallow the rules after it.
        Ok(text) => {
            Ok(text.trim_start_matches('\u{feff}').replace("\r\n", "\n").replace('\r', "\n"))
        }
        Err(error) => {
            let line = bytes[..error.valid_up_to()].split(|&byte| byte == b'\n').count();
            mistake(line, "this is not UTF-8; save the file in that encoding")
        }
    }
}
