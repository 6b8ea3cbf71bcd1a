//! Where a line is plain and its words are literal, a real shell must pass exactly those words.

use std::io::ErrorKind;
use std::process::Command;

use pinfold_shell::Dialect;
use pinfold_shell::analysis::{Script, Structure};
use pinfold_testkit::Prerequisite;
use proptest::prelude::*;
use proptest::strategy::ValueTree;
use proptest::test_runner::TestRunner;

const LINES: usize = 800;
const SHOW: &str = "printf '<%s>' show ";

/// Nothing that these spell is a program.
const PIECES: &[&str] = &[
    " ", " ", " ", "\t", "\r", "x", "é", "1", "0", "e", "-", "--", ".", "=", ":", ",", "~", "#",
    "!", "%", "^", "]", "$", "'", "\"", "''", "'x y'", "\"x y\"", "\" #\"", "'\\'", "\"\\x\"",
    "\\", "\\\\", "\\\n", "\\'", "\\\"", "\\ ", "\\$", "\\`", "`\n", "{}", "{", "'*;'", "'<<'",
    "\"$\"", "\u{2013}", "\u{a0}", "; SHOW", "\nSHOW", " && SHOW",
];

/// The line with what it must print, if all of it is plain and literal.
fn shown(dialect: Dialect, pieces: &[&str]) -> Option<(String, String)> {
    let line = format!("SHOW{}", pieces.concat()).replace("SHOW", SHOW);
    let script = Script::parse(dialect, &line);
    (script.structure == Structure::Plain).then_some(())?;
    let mut shown = String::new();
    for command in &script.commands {
        command.words.first().filter(|name| name.source == "printf")?;
        for word in &command.words[2..] {
            shown += &format!("<{}>", word.literal()?);
        }
    }
    // PowerShell splits a program's output into lines, and the driver does not put them back.
    Some((
        line,
        if dialect == Dialect::PowerShell { shown.replace(['\r', '\n'], "") } else { shown },
    ))
}

/// `driver` runs each line in `LINES_TO_RUN`, where U+0001 ends one, and prints the same after each.
fn agrees(name: &'static str, flags: &[&str], driver: &str) {
    let dialect = Dialect::of(name);
    let pieces = prop::collection::vec(prop::sample::select(PIECES), 1..8);
    let mut runner = TestRunner::new(crate::seeded(1));
    let random = std::iter::repeat_with(|| pieces.new_tree(&mut runner).unwrap().current());
    let lines: Vec<_> = random.filter_map(|pieces| shown(dialect, &pieces)).take(LINES).collect();

    let home = tempfile::tempdir().unwrap();
    let output = Command::new(name)
        .args(flags)
        .arg(driver)
        .current_dir(&home)
        .env_clear()
        .envs(std::env::vars_os().filter(|(name, _)| name == "PATH" || name == "DOTNET_ROOT"))
        .env("HOME", home.path())
        .env("POWERSHELL_TELEMETRY_OPTOUT", "1")
        .env("LINES_TO_RUN", lines.iter().flat_map(|(line, _)| [line, "\u{1}"]).collect::<String>())
        .output();
    let output = match output {
        Err(error) if error.kind() == ErrorKind::NotFound => {
            return Prerequisite { name, installed_by_ci: ["bash", "zsh"].contains(&name) }
                .missing();
        }
        output => String::from_utf8(output.unwrap().stdout).unwrap(),
    };
    let printed: Vec<_> = output.split_terminator('\u{1}').collect();
    assert_eq!(printed.len(), LINES);
    // A shell may reject a line, and so run nothing.
    let differs =
        |((_, shown), printed): &(&(_, String), &&str)| !printed.is_empty() && !shown.eq(*printed);
    assert_eq!(lines.iter().zip(&printed).filter(differs).collect::<Vec<_>>(), []);
    assert!(printed.iter().filter(|printed| printed.is_empty()).count() < LINES / 10);
}

const POSIX_DRIVER: &str = r#"IFS=$(printf '\1'); set -f; set -- $LINES_TO_RUN; unset IFS; set +f
    for line do [ -z "$line" ] || { (eval "$line"); printf '\1'; } done"#;

#[test]
fn bash_agrees() {
    agrees("bash", &["-c"], POSIX_DRIVER);
}

#[test]
fn dash_agrees() {
    agrees("dash", &["-c"], POSIX_DRIVER);
}

#[test]
fn zsh_agrees() {
    agrees("zsh", &["-y", "-c"], POSIX_DRIVER);
}

#[test]
fn powershell_agrees() {
    let driver = "$env:LINES_TO_RUN.TrimEnd([char]1).Split([char]1) | ForEach-Object { \
        try { [Console]::Write(-join (Invoke-Expression $_)) } catch {}; [Console]::Write([char]1) }";
    agrees("pwsh", &["-NoProfile", "-Command"], driver);
}
