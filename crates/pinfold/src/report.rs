//! pinfold's own messages. They quote names that a command or a model may have chosen.

use std::fmt::Display;
use std::io::Write;
use std::process::ExitCode;

use pinfold_config::{abridged, printable_lines};

pub fn error(message: impl Display) {
    _ = writeln!(std::io::stderr(), "pinfold: {}", printable_lines(&abridged(message)));
}

/// 0, or 1 once the error has been shown.
pub fn exit_code(result: Result<(), impl Display>) -> ExitCode {
    result.map_err(error).map_or(ExitCode::FAILURE, |()| ExitCode::SUCCESS)
}

/// Shows a mistake in the command line or the config, and gives the code for that.
pub fn usage_error(message: impl Display) -> ExitCode {
    error(message);
    ExitCode::from(2)
}

pub fn warning(message: impl Display) {
    error(format_args!("warning: {message}"));
}

/// Prints a result. A reader that has gone away is no error.
pub fn output(text: impl Display) {
    _ = std::io::stdout().write_all(printable_lines(&text.to_string()).as_bytes());
}

/// Whether a terminal should get colours. Windows' old console, which names itself in no variable,
/// would print their codes.
pub fn wants_colour() -> bool {
    let is_modern = cfg!(unix) || std::env::var_os("WT_SESSION").is_some();
    std::env::var_os("NO_COLOR").is_none_or(|value| value.is_empty())
        && std::env::var_os("TERM").map_or(is_modern, |name| name != "dumb")
}

/// JSON on one line, for a program or a terminal.
pub fn json_line(value: &serde_json::Value) -> String {
    let mut line = String::new();
    for character in value.to_string().chars() {
        // JSON allows these bare, but terminals obey the first kind and Node ends lines at the rest.
        match character {
            '\u{7f}'..='\u{9f}' | '\u{2028}' | '\u{2029}' => {
                line += &format!("\\u{:04x}", u32::from(character));
            }
            _ => line.push(character),
        }
    }
    line
}
