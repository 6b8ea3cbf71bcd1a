//! The input is a command line. Nothing is run.

use std::sync::LazyLock;

use pinfold_rules::{Pattern, Rules, Typing};
use pinfold_shell::Dialect;
use pinfold_shell::analysis::{Script, Structure, Word, git_calls_in_line, only_reads};

static RULES: LazyLock<Rules> = LazyLock::new(|| {
    let file = r#"
prefix_rule(["zap", "all"], "forbidden")
prefix_rule(["git", ["push", "clean"], "-f"], "prompt")
"#;
    Rules::parse("file", file.as_bytes()).unwrap()
});

pub fn check(dialect: Dialect, input: &[u8]) -> Option<()> {
    let line = str::from_utf8(input).ok()?;
    let script = Script::parse(dialect, line);
    _ = git_calls_in_line(dialect, line);
    _ = RULES.objection_to_input(&Typing::new(dialect, "sh"), line);
    if only_reads(dialect, line) {
        assert_eq!(script.structure, Structure::Plain);
    }
    if let Some(prefix) = pinfold_rules::prefix_to_offer(dialect, line, &[]) {
        pinfold_rules::cover(&[&Pattern::of(&prefix)], dialect, line).unwrap();
    }

    // Nothing that comes first may hide a command.
    let longer = format!("{line}\n\nzap all");
    crate::assert_fit_to_show(RULES.objection(dialect, &longer).expect("a command is hidden"));
    assert!(!only_reads(dialect, &longer));

    if dialect == Dialect::Posix {
        script.commands.iter().for_each(|command| check_requoting(&command.words));
    }
    (!matches!(script.structure, Structure::Unreadable(_))).then_some(())
}

/// Literal words are the same words after pinfold has quoted them.
fn check_requoting(words: &[Word]) {
    let words: Vec<_> = words.iter().filter_map(Word::literal).collect();
    let quoted: Vec<_> =
        words.iter().map(|it| format!("'{}'", it.replace('\'', r"'\''"))).collect();
    let script = Script::parse(Dialect::Posix, &format!("echo {}", quoted.join(" ")));
    if script.structure == Structure::Plain {
        let [command] = &script.commands[..] else { panic!("{script:?}") };
        let found: Option<Vec<_>> = command.words[1..].iter().map(Word::literal).collect();
        assert_eq!(found, Some(words));
    }
}
