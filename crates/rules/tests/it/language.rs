use std::fs;

use pinfold_config::{Project, TrustStore};
use pinfold_rules::{Decision, Pattern, Rules};
use proptest::prelude::*;

use crate::rules;

const SAMPLE: &str = r#"
"""What the team has agreed on."""
GH = ["gh", "pr"]  # a comment

prefix_rule(
    pattern = GH + [["view", 'list']],
    decision = "prompt",
    justification = "it's \"slow\"",
    match = ["gh pr view 'a b'", ["gh", "pr", "list"]],
    not_match = ["gh pr --repo x view"],
)
for tool in ("npm", "yarn"):
    for verb in ["publish"]:
        prefix_rule([tool, verb], "forbidden")

    prefix_rule(pattern=[tool, "te" + "st"])
host_executable(name = "git", paths = ["/usr/bin/git"])
prefix_rule([r"C:\bin\new.exe"])"#;

fn problem(text: impl AsRef<[u8]>) -> String {
    Rules::parse("a.rules", text.as_ref()).unwrap_err().to_string()
}

#[test]
fn variables_loops_and_examples_are_read() {
    let read = rules(SAMPLE).rules;
    let shown = read.iter().map(|it| format!("{} {} {}", it.place, it.decision, it.pattern));
    let wanted = [
        "a.rules:5 prompt gh pr view|list",
        "a.rules:14 forbidden npm publish",
        "a.rules:16 allow npm test",
        "a.rules:14 forbidden yarn publish",
        "a.rules:16 allow yarn test",
        r"a.rules:18 allow 'C:\bin\new.exe'",
    ];
    assert_eq!(shown.collect::<Vec<_>>(), wanted);
    assert_eq!(read[0].justification.as_deref(), Some("it's \"slow\""));
}

#[test]
fn a_mark_and_line_ends_make_no_difference() {
    let commented = format!("# first\n{SAMPLE}");
    assert_eq!(rules(&commented.replace('\n', "\r")), rules(&commented));
    assert_eq!(rules(&format!("\u{feff}{}", SAMPLE.replace('\n', "\r\n"))), rules(SAMPLE));
    assert_eq!(rules("\u{feff}\r\n# nothing\r\n"), Rules::default());
}

#[test]
fn spaces_from_a_web_page_are_spaces_or_get_a_warning() {
    let plain = "for a in ['rm']:\n  prefix_rule([a], 'forbidden')\n";
    assert_eq!(rules(&plain.replace(' ', "\u{a0}")), rules(plain));
    assert_eq!(rules("\n\u{feff}prefix_rule(['a'])"), rules("\nprefix_rule(['a'])"));
    assert_eq!(
        rules("for a in ['x', 'y']:\n prefix_rule(['git\u{a0}push', a], 'forbidden')").warnings,
        ["a.rules:2: the pattern holds `\\u{a0}`, and matches only commands that do too"]
    );
}

#[test]
fn all_files_share_one_limit() {
    let home = tempfile::tempdir().unwrap();
    fs::create_dir(home.path().join("rules")).unwrap();
    let text = format!("x = 'a'\n{}prefix_rule([x])", "x = x + x\n".repeat(21));
    let load_with = |name| {
        fs::write(home.path().join("rules").join(name), &text).unwrap();
        Rules::load(Some(home.path()), None).map(drop)
    };
    assert_eq!(load_with("a.rules"), Ok(()));
    assert!(load_with("b.rules").unwrap_err().to_string().contains("too large"));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (text, cause) in [
        ("prefix_rule(pattern = [\"a\"]", "`(` is never closed"),
        ("prefix_rule(pattern = [\"a])", "closing \""),
        ("prefix_rule(pattern = [\"a\" \"b\"])", "expected `,` or `]`"),
        ("prefix_rule(pattern = [git])", "`git` is not defined"),
        ("prefix_rule(pattern = [“git”])", "put text in \"quotes\""),
        ("prefix_rule(pattern = [])", "first words"),
        ("prefix_rule(pattern = \"git\")", "first words"),
        ("prefix_rule(pattern = [\"git stash\"])", "first words"),
        ("prefix_rule([\"a\", []])", "alternatives is empty"),
        ("prefix_rule([\"a\"], decision = \"deny\")", "use allow, prompt or forbidden"),
        ("prefix_rule([\"a\"], decisoin = \"allow\")", "there is no `decisoin`"),
        ("prefix_rule([\"a\"], pattern = [\"b\"])", "given twice"),
        ("prefix_rule([\"a\"], match = [\"b\"])", "does not match `b`"),
        ("prefix_rule([\"a\"], not_match = [\"a b\"])", "not_match example `a b`"),
        ("prefix([\"a\"])", "no function `prefix`"),
        ("def rule(x):", "does not read `def`"),
        ("for x in [\"a\"]:", "indented"),
        ("network_rule(host = \"a\", decision = \"deny\")", "network.domains"),
        ("\u{1b}[2J", "`\\u{1b}` has no meaning"),
    ] {
        let said = problem(format!("# first\r\n\r\n{text}\r\n"));
        assert!(said.starts_with("a.rules:3: ") && !said.contains('\u{1b}'), "{said}");
        assert!(said.contains(cause), "{said}");
    }
    assert!(problem(b"#\n\xff\xfe").starts_with("a.rules:2: this is not UTF-8"));
}

#[test]
fn growth_and_depth_are_bounded() {
    assert!(problem(format!("x = ['a']\n{}", "x = x + x\n".repeat(64))).contains("too large"));
    assert!(problem(format!("x = []\n{}", "x = [x]\n".repeat(64))).contains("too deeply"));
    assert!(
        problem(format!("x = {}{}", "[".repeat(9999), "]".repeat(9999))).contains("too deeply")
    );
    let loops: String = (0..12).map(|depth| format!("{:depth$}for y in x:\n", "")).collect();
    let list = "'a',".repeat(50);
    assert!(problem(format!("x = [{list}]\n{loops}{:12}z = y", "")).contains("too many"));
}

#[test]
fn an_untrusted_project_only_tightens() {
    let top = tempfile::tempdir().unwrap();
    let (home, project) = (top.path().join("home"), top.path().join("project"));
    let file = project.join(".pinfold/rules/team.RULES");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    let text = "prefix_rule(['make'])\nprefix_rule(['rm'], 'forbidden')\n";
    fs::write(&file, text).unwrap();
    let load = || {
        let Rules { rules, warnings } = Rules::load(Some(&home), Some(&project)).unwrap();
        (rules.iter().map(|rule| rule.decision).collect::<Vec<_>>(), warnings.len())
    };
    assert_eq!(load(), (vec![Decision::Forbidden], 1));
    TrustStore::new(&home).add(&Project::find(&project, None).unwrap()[0]).unwrap();
    assert_eq!(load(), (vec![Decision::Allow, Decision::Forbidden], 0));
    fs::write(&file, format!("{text}prefix_rule(['curl'])")).unwrap();
    assert_eq!(load(), (vec![Decision::Forbidden], 1));
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(256))]

    #[test]
    fn any_words_come_back_as_they_were_written(arguments in prop::collection::vec(".*", 0..4)) {
        let words = [vec!["tool".to_owned()], arguments].concat();
        let escaped = |word: &String| -> String {
            word.chars().map(|c| format!("\\U{:08x}", u32::from(c))).collect()
        };
        let list: String = words.iter().map(|word| format!("'{}', ", escaped(word))).collect();
        prop_assert_eq!(&rules(&format!("prefix_rule([{list}])")).rules[0].pattern, &Pattern::of(&words));
    }

    #[test]
    fn a_damaged_file_is_read_or_refused_at_a_line(
        at in 0..SAMPLE.len(), length in 0..40_usize, noise in "[\\[\\]()'\",=+:#\\\\ \nrx]{0,4}",
    ) {
        let text = format!("{}{noise}{}", &SAMPLE[..at], &SAMPLE[(at + length).min(SAMPLE.len())..]);
        if let Err(error) = Rules::parse("a", text.as_bytes()) {
            let line: usize = error.to_string().split(':').nth(1).unwrap().parse().unwrap();
            prop_assert!((1..=text.split('\n').count()).contains(&line), "{}", error);
        }
    }
}
