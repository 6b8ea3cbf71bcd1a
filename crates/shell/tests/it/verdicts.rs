//! What is provably safe, and why the rest is not.

use proptest::prelude::*;

use crate::machine::Machine;

const POWERSHELL: &str = r"C:\Windows\powershell.exe";
const CMD: &str = r"C:\Windows\cmd.exe";

const READS: &[&str] = &[
    "cat a.txt",
    "ls -la",
    "ls -R",
    "head -20 a.txt ../notes/todo 2>/dev/null",
    "sed -n '1,80p' src/lib.rs",
    "grep -rn \"fn main$\" src docs",
    "rg -n -g '*.rs' -- '<<<<<<< HEAD' src",
    "rg --files",
    "cat a.txt | rg x",
    "find . -name '*.rs' -not -path './target/*'",
    "wc -l src/*.rs",
    "sort -u < a.txt 2>&1 | uniq -c",
    "(cd src && cat lib.rs)",
    "git status --short",
    "git --no-pager log --oneline -5 HEAD~3 -- src",
    "git diff --stat",
    "echo === 'done; rm x' ===",
];
const ACTS: &[&str] = &[
    "make",
    "./cat a.txt",
    "cat a.txt > b",
    "cat a.txt >&b",
    "cat <> a.txt",
    "echo $(touch a)",
    "cat <(touch a)",
    "cat $FILE",
    "cat {a.txt,.env}",
    "cat ~/.ssh/id",
    "A=1 cat a.txt",
    "sed -i s/a/b/ a.txt",
    "sed -n 1p -i a.txt",
    "sed -n 'w b' a.txt",
    "sort -uo b a.txt",
    "sort --out=b a.txt",
    "uniq a.txt b",
    "find . '-delete'",
    "find . -name -print -exec rm",
    "rg --pre=sh x src",
    "rg -nz x src",
    "git commit",
    "git branch new",
    "git -c core.pager=sh log",
    "git diff --stat --output=a",
    "git log --format=%G\\?",
];

#[test]
fn plain_readers_are_safe() {
    Machine::posix().proves(READS);
}

proptest! {
    #![proptest_config(crate::seeded(256))]

    #[test]
    fn one_part_that_acts_decides_the_line(
        mut parts in prop::collection::vec(prop::sample::select(READS), 1..4),
        acting in prop::sample::select(ACTS),
        place: prop::sample::Index,
        operator in " ?(;|&&|\\|\\||\\||\n) ?",
    ) {
        let machine = Machine::posix();
        prop_assert_eq!(machine.judge_in(".", &parts.join(&operator)), Ok(()));
        parts.insert(place.index(parts.len() + 1), acting);
        prop_assert!(machine.judge_in(".", &parts.join(&operator)).is_err());
    }
}

#[test]
fn nothing_hidden_is_reached() {
    let machine = Machine::posix();
    machine.doubts("", ACTS);
    machine.doubts(
        "is hidden",
        &[
            "cat .env",
            "cat .e''n\\v",
            "wc < .env",
            "cat docs/keys/id",
            "cat docs/keys/../project/.env",
            "ls docs/keys",
            "cat .e*",
            "cat *nv",
            "cat docs/*",
            "grep -r x",
            "grep -r x src/.*",
            "grep -R x docs",
            "grep .env -e x",
            "head a.txt -n .env",
            "rg x",
            "rg --files ..",
            "cat a.txt | rg x < a.txt",
            "find ..",
            "diff -r docs src",
            "cd src; cat ../.env",
            "git show",
            "git diff",
            "git log -p",
            "git diff --stat a.txt ../.ssh/id",
        ],
    );
    machine.doubts("ordinary files", &["cat /proc/self/environ", "cat </dev/tcp/a/1", "rg x /"]);
    machine.doubts("more than one folder", &["cat ../.s*/id", "cat **"]);
    machine.doubts("over 256 folders deep", &[&format!("cat {}", "a/".repeat(2560))]);
    assert!(machine.judge_in("docs/keys", "echo").is_err());
    Machine::posix().link("a", "b").link("b", "a").doubts("loop", &["cat a"]);
    Machine::posix().without(".env").proves(&["rg x", "git diff", "git show HEAD:a.txt", "cat *"]);
}

#[test]
fn a_pattern_cannot_become_an_option_or_shift_the_operands() {
    let machine = Machine::posix().file("--pre=a.sh", "");
    machine.doubts("pass for an option", &["rg x *.sh"]);
    machine.doubts("not a literal", &["grep *.txt", "rg -g *.rs x src", "rg x -* src"]);
}

#[test]
fn what_shells_read_differently_is_in_doubt() {
    let lines = [
        "ls &>/dev/null touch a",
        "cat =ls",
        "cat *(e:'touch a':)",
        "cat <1-9>/dev/null",
        "cat 10<a.txt",
        "<a.txt",
        "time ls",
        "{ echo }; }",
        "echo \\$'a\\' ; touch a ; echo \\''",
        "ls &",
        "cd docs/keys/..",
    ];
    Machine::posix().doubts("", &lines);
    Machine::posix().shell("/bin/fish").doubts("language", &["ls"]);
    Machine::windows(r"C:\Git\bash.exe").doubts("platform", &["echo"]);
}

#[test]
fn a_program_that_could_have_been_planted_is_in_doubt() {
    let on_path = |path| Machine::posix().variable("PATH", path);
    on_path("tools:/bin").proves(&["ls"]);
    on_path("tools:/bin").file("tools/ls", "").doubts("can be written", &["ls"]);
    on_path("/bin:").file("src/ls", "").doubts("can be written", &["cd src && ls"]);
    on_path("/tmp:/bin").link("/tmp/ls", "/bin/ls").doubts("can be written", &["ls"]);
    on_path("/opt").link("/opt/ls", "/home/u/project/a.txt").doubts("can be written", &["ls"]);
    on_path("/opt").doubts("not on PATH", &["ls"]);
    assert!(Machine::posix().judge_in("/bin", "ls").is_err());
    Machine::posix().shell("./bash").doubts("can be written", &["echo"]);
    for name in ["BASH_ENV", "BASH_FUNC_ls%%", "RIPGREP_CONFIG_PATH", "GIT_DIR", "CDPATH"] {
        Machine::posix().variable(name, "a").doubts(name, &["rg x src; git status; cd src"]);
    }
}

#[test]
fn git_is_safe_only_in_a_repository_that_names_nothing_to_run() {
    for config in ["[core]\nfsmonitor = ./a", "[filter \"a\"]\nclean = a", "[include]\npath = ../a"]
    {
        Machine::posix().file(".git/config", config).doubts("may run a program", &["git log"]);
    }
    Machine::posix().file("src/HEAD", "").doubts("bare", &["cd src && git log"]);
    Machine::posix().file("src/.git/config", "").doubts("can be written", &["cd src && git log"]);
    Machine::posix().file("src/.git", "").doubts("elsewhere", &["cd src && git log"]);
    Machine::posix().without(".git").doubts("no repository", &["git diff --stat a.txt src"]);
    Machine::posix().doubts("outside the repository", &["git diff --stat .. src"]);
}

#[test]
fn powershell_readers_are_safe() {
    Machine::windows(POWERSHELL).proves(&[
        "Get-Content a.txt",
        "get-content -Raw -LiteralPath 'it''s here.md'",
        "gc \"src\\lib.rs\" -TotalCount 20 | Select-Object -Skip 5",
        "cat a.txt,src/lib.rs 2>$null",
        "Get-ChildItem -Force | Select-Object Name, Length | Format-Table -AutoSize",
        "Get-ChildItem src -Recurse -Filter *.rs | Select-String -Pattern 'fn main'",
        r"Select-String -Path src\*.rs -Pattern x 2>&1",
        "Set-Location src; ls\r\npwd",
        r"Test-Path C:\Users\u\notes && echo yes",
        "git status --short; git log --oneline -n 5 -- src",
        "git log -5 --format=%h",
        "rg -n --glob '*.rs' \"fn main\" src 2> $null",
    ]);
}

#[test]
fn powershell_reaches_nothing_hidden() {
    let machine = Machine::windows(POWERSHELL).link("far", r"\\server\share");
    machine.doubts(
        "is hidden",
        &[
            "cat .ENV",
            "cat ENV~1",
            "cat a.txt,docs/keys/id",
            "cat '.e[n]v'",
            "cat '-Tail' .env",
            "Select-String -Pattern x .env",
            "Select-String x *",
            "ls | sls x",
            "ls docs -Recurse",
            "ls -Recurse ..\\id",
            "rg x",
        ],
    );
    machine.doubts(
        "ordinary path",
        &[
            "ls env:",
            r"cat HKCU:\Software",
            r"cat FileSystem::C:\Users\u\.ssh\id",
            "cat C:.env",
            "cat .env.",
            "cat '.env::$DATA'",
            r"cat '~\.ssh\id'",
        ],
    );
    machine.doubts("share", &[r"ls \\server\share", "cat far/a", r"cat \\.\pipe\a", "cat COM1"]);
    machine.doubts("from the pipeline", &["ls | cat", "echo ..\\.ssh | ls"]);
    machine.doubts("wildcard", &["rg x .e*"]);
}

#[test]
fn powershell_that_acts_or_is_unclear_is_in_doubt() {
    let lines = [
        "Remove-Item a.txt",
        "ls; ri a.txt",
        "ls\rri a.txt",
        "ls > b",
        "echo a>b",
        "ls 2>$null.a",
        "ls &",
        "echo (ri a.txt)",
        "echo \"$(ri a.txt)\"",
        "echo $env:PATH",
        "cat @arguments",
        "ls | select { ri a.txt }",
        "ls | % Delete",
        "& 'ls'",
        "[IO.File]::Delete('a.txt')",
        "$a = ls",
        "#requires -Modules a\nls",
        "echo 'a\u{2019}; ri a.txt; echo \u{2018}b'",
        "ls \u{2013}Recurse docs",
        "ls\u{a0}docs/keys",
        "ls -Rec docs",
        "ls -Path:docs/keys",
        r"ls -Filter ..\.ssh\*",
        r"ls src ..\..\.ssh\*",
        "ls -OutVariable a",
        "git log --% %PATH%",
        "rg 'x\" --pre=\"a' src",
        "rg '' src",
        "find x .env",
    ];
    Machine::windows(POWERSHELL).doubts("", &lines);
    Machine::windows(POWERSHELL).file(r"C:\Windows\rg.cmd", "").doubts("script", &["rg x src"]);
    Machine::windows(POWERSHELL).variable("PSModulePath", "modules").doubts("written", &["ls"]);
}

#[test]
fn cmd_is_safe_only_with_plain_words() {
    let machine = Machine::windows(CMD);
    machine.proves(&[
        "ver",
        "DIR /b /s src",
        r#"type "src\lib.rs" 2>nul && echo ok"#,
        "git status",
    ]);
    machine.doubts("is hidden", &["type .env", "dir /s docs", "echo a&type ENV~1"]);
    let lines = [
        "del a.txt",
        "echo %PATH%",
        "echo a>b",
        "type .e^nv",
        "type a.txt,.env",
        "type *.txt",
        "dir docs/s",
        "echo a\ndel a.txt",
        "dir | dir",
        "\"dir\"",
    ];
    machine.doubts("", &lines);
    machine.file("git.exe", "").doubts("can be written", &["git status"]);
}
