//! The strings of `CreateProcess`, against models of the programs that take them apart.

use std::io::ErrorKind;
use std::path::Path;

use pinfold_process::win32::{CommandLine, environment_block};
use proptest::prelude::*;

const WINDOWS: &str = r"C:\Windows";

fn line(program: &str, arguments: &[impl AsRef<std::ffi::OsStr>]) -> Result<String, ErrorKind> {
    let command = CommandLine::new(Path::new(program), arguments, Path::new(WINDOWS));
    let units = command.map_err(|error| error.kind())?.line;
    Ok(String::from_utf16(units.strip_suffix(&[0]).unwrap()).unwrap())
}

/// Microsoft's rules for the arguments of a C program.
fn split_as_a_program(line: &str) -> Vec<String> {
    let (mut words, mut word, mut quoted) = (Vec::new(), None::<String>, false);
    let mut rest = line.chars().peekable();
    while let Some(character) = rest.next() {
        if matches!(character, ' ' | '\t') && !quoted {
            words.extend(word.take());
            continue;
        }
        let word = word.get_or_insert_default();
        match character {
            '\\' => {
                let count = 1 + std::iter::from_fn(|| rest.next_if_eq(&'\\')).count();
                let before_quote = rest.peek() == Some(&'"');
                *word += &r"\".repeat(if before_quote { count / 2 } else { count });
                word.extend(rest.next_if(|_| before_quote && count % 2 == 1));
            }
            '"' if quoted && rest.next_if_eq(&'"').is_some() => word.push('"'),
            '"' => quoted = !quoted,
            _ => word.push(character),
        }
    }
    words.extend(word);
    words
}

/// What cmd makes of the text after `/s /c`, with `a` and `cd` defined. It is `None` if anything
/// in it would act as an operator.
fn read_as_cmd(text: &str) -> Option<String> {
    let mut rest = text.strip_prefix('"')?.strip_suffix('"')?;
    let mut expanded = String::new();
    while let Some((before, after)) = rest.split_once('%') {
        let (value, next) = match after.split_once('%') {
            Some(("cd:~,", next)) => ("", next),
            Some((name, next)) if matches!(name.split(':').next(), Some("a" | "cd")) => ("?", next),
            // On a command line, an unknown name stays, and its closing `%` may open the next.
            _ => ("%", after),
        };
        expanded.extend([before, value]);
        rest = next;
    }
    expanded += rest;
    let mut unquoted = expanded.split('"').step_by(2);
    (!unquoted.any(|part| part.contains(['&', '|', '<', '>', '^', '(', ')']))).then_some(expanded)
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(1000))]

    #[test]
    fn a_program_gets_its_arguments_as_they_were(
        arguments in prop::collection::vec(r#"[a \t\n"\\*'%日😀]{0,8}"#, 0..4)
    ) {
        let line = line(r"C:\a b\x.exe", &arguments).unwrap();
        prop_assert_eq!(split_as_a_program(line.strip_prefix(r#""C:\a b\x.exe""#).unwrap()), arguments);
    }

    #[test]
    fn nothing_in_a_batch_files_arguments_acts_in_cmd(
        arguments in prop::collection::vec(r#"([a "\\&|<>^()!%,=:日]|%a%|%cd:~,%){0,8}"#, 0..4)
    ) {
        let script = r"C:\R&D %a%\npm.CMD";
        let line = line(script, &arguments).unwrap();
        let text = line.strip_prefix(r#""C:\Windows\System32\cmd.exe" /d /e:on /v:off /s /c "#).unwrap();
        let words = split_as_a_program(&read_as_cmd(text).unwrap());
        prop_assert_eq!((words[0].as_str(), &words[1..]), (script, arguments.as_slice()));
    }
}

#[test]
fn a_final_backslash_cannot_escape_a_batch_files_own_quote() {
    let line = line(r"C:\x.cmd", &[r"out\", "next"]).unwrap();
    assert!(line.ends_with(r#" "out\\" next""#), "{line}");
}

#[test]
fn what_a_command_line_cannot_carry_is_refused() {
    assert_eq!(line(r"C:\x.exe", &["a\0b"]), Err(ErrorKind::InvalidInput));
    assert_eq!(line(r#"C:\x".exe"#, &["a"]), Err(ErrorKind::InvalidInput));
    assert_eq!(line(r"C:\x.bat. ", &["a\nb"]), Err(ErrorKind::InvalidInput));
    assert_eq!(line(r"C:\x.exe", &["a".repeat(32_767)]), Err(ErrorKind::ArgumentListTooLong));
}

#[test]
fn an_environment_is_sorted_and_holds_each_name_once() {
    let block = |variables: &[(&str, &str)]| {
        let variables: Vec<_> =
            variables.iter().map(|(name, value)| (name.into(), value.into())).collect();
        let units = environment_block(&variables, Path::new(WINDOWS)).ok()?;
        Some(String::from_utf16(&units).unwrap().replace('\0', "|"))
    };
    let given = [("_a", ""), ("Path", "old"), ("pathext", ".X"), ("PATH", "new"), ("=C:", "a=b")];
    let expected = concat!(
        r"=C:=a=b|ComSpec=C:\Windows\System32\cmd.exe|PATH=new|pathext=.X|SystemDrive=C:|",
        r"SystemRoot=C:\Windows|windir=C:\Windows|_a=||"
    );
    assert_eq!(block(&given).unwrap(), expected);
    for bad in [("", "a"), ("a=b", "c"), ("a", "b\0PATH=c")] {
        assert_eq!(block(&[bad]), None);
    }
}
