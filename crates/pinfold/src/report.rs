//! pinfold's own messages. They quote names that a command or a model may have chosen.

use std::fmt::Display;
use std::io::Write;

/// Spells out the control characters that a terminal would obey, apart from line ends and tabs.
pub fn printable(text: &str) -> String {
    let mut shown = String::with_capacity(text.len());
    for character in text.chars() {
        if character.is_control() && !matches!(character, '\n' | '\t') {
            shown.extend(character.escape_default());
        } else {
            shown.push(character);
        }
    }
    shown
}

pub fn error(message: impl Display) {
    _ = writeln!(std::io::stderr(), "pinfold: {}", printable(&message.to_string()));
}

pub fn warning(message: impl Display) {
    error(format_args!("warning: {message}"));
}

/// Prints a result. A reader that has gone away is no error.
pub fn output(text: impl Display) {
    _ = std::io::stdout().write_all(printable(&text.to_string()).as_bytes());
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
