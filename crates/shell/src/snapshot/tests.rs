use proptest::prelude::*;

use super::*;

fn parse(records: &[&str]) -> Option<Snapshot> {
    let output = format!("Welcome!\n{MARK}{}\0{MARK}logout\n", records.join("\0"));
    Snapshot::parse(&output, |name, _| name.ends_with("TOKEN"))
}

#[test]
fn only_what_a_command_can_use_is_kept() {
    let snapshot = parse(&[
        "oset -o errexit\nset -o pipefail\nset +o noglob\nshopt -s globstar\nshopt -s expand_aliases\n",
        "f_complete _complete () { :; }\n",
        "f_inner _inner () { :; }\n",
        "fouter outer () { _inner; }\n",
        "fleak leak () { echo 12345678; }\n",
        "aalias ll='ls -l'\nalias rm='rm -iv'\nalias up='curl -u 12345678'\n",
        "exports",
        "A=x\ny=z",
        "MY_TOKEN=12345678",
        "HEADER=Bearer 12345678",
        "BASH_ENV=/w/x",
    ]);
    let script = "set -o pipefail\nshopt -s globstar\n_inner () { :; }\nouter () { _inner; }\n\
                  \\alias 'll=ls -l'\nshopt -s expand_aliases\n";
    let exports = vec![("A".to_owned(), "x\ny=z".to_owned())];
    assert_eq!(snapshot, Some(Snapshot { script: script.to_owned(), exports }));
}

#[test]
fn output_that_is_cut_or_too_long_gives_none() {
    assert_eq!(Snapshot::parse(&format!("{MARK}o\0exports\0A=1\0"), |_, _| false), None);
    assert_eq!(parse(&[&format!("ff f() {{ {} }}", ":;".repeat(300_000)), "exports"]), None);
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(256))]

    #[test]
    fn quoting_gives_one_word_that_is_the_text(text in "[a'\"\\\\$ é\n]{1,12}") {
        prop_assert_eq!(shlex::split(&quoted(&text)), Some(vec![text]));
    }

    #[test]
    fn no_secret_survives(records in "(\0[ofapé]|12345678|[ ='x\n]){0,12}") {
        if let Some(snapshot) = parse(&[&format!("o{records}"), "exports", "TOKEN=12345678"]) {
            prop_assert!(snapshot.exports.is_empty() && !snapshot.script.contains("12345678"));
        }
    }
}
