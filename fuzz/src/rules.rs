//! The input is a rules file.

use pinfold_rules::{Decision, Rules};
use pinfold_shell::Dialect;

const MAX_JUDGED_RULES: usize = 4;

pub fn check(input: &[u8]) -> Option<()> {
    let read = Rules::parse("file", input);
    if let Ok(text) = str::from_utf8(input)
        && !text.contains('\r')
    {
        let from_windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        assert_eq!(Rules::parse("file", from_windows.as_bytes()), read);
    }
    let rules = read.inspect_err(|error| check_message(&error.to_string(), input)).ok()?;
    rules.warnings.iter().for_each(|warning| check_message(warning, input));
    for rule in rules.rules.iter().take(MAX_JUDGED_RULES) {
        crate::assert_fit_to_show(rule);
        // A pattern of plain words shows as the command that it is about.
        let line = rule.pattern.to_string();
        let is_plain = line.chars().all(|c| c.is_ascii_alphanumeric() || " -_./".contains(c));
        if is_plain && rule.decision != Decision::Allow {
            // The last word keeps it from being one of the rule's exceptions.
            let objection = rules.objection(Dialect::Posix, &format!("env -- {line} $more"));
            assert!(objection.is_some() || line.starts_with('-'), "{line:?} passes {rule}");
        }
    }
    Some(())
}

/// It names a line that the file has.
fn check_message(message: &str, file: &[u8]) {
    crate::assert_fit_to_show(message);
    let line: usize = message.split(':').nth(1).unwrap().parse().unwrap();
    assert!((1..=file.split(|byte| b"\r\n".contains(byte)).count()).contains(&line), "{message}");
}
