//! The functions of an `sh` that cannot print them, as dash cannot.
//!
//! With `-v` it repeats each line of the files that it reads, and the definitions are among those.
//! Some are in a branch that was not taken, or were removed again, so a second shell is asked
//! which names are functions in the end.

use std::collections::BTreeMap;

use super::{EXPORTS, MARK};
use crate::analysis::is_one_function;

/// Each of these bounds the work on text that came out of the sandbox.
const MAX_DEFINITIONS: usize = 512;
const MAX_LINES: usize = 2_000;
const MAX_POSSIBLE_ENDS: usize = 16;

/// Adds those functions to the `output` of a capture. `ask` runs a line in a login shell, and is
/// called only if the profile has any.
pub fn with_traced_functions(
    mut output: String,
    ask: impl FnOnce(&str) -> Option<String>,
) -> String {
    let Some((trace, state)) = output.split_once(MARK) else { return output };
    // An `sh` that is bash has printed its own.
    let Some(end) = state.find(EXPORTS).filter(|_| !state.contains("\nshopt -")) else {
        return output;
    };
    let found = definitions(trace);
    if found.is_empty() {
        return output;
    }
    let names = found.keys().copied().collect::<Vec<_>>().join(" ");
    let question = format!(
        r#"for name in {names}; do
            case $(\command -V "$name") in *" function") \printf '\0%s\0' "$name" ;; esac
        done"#
    );
    let answer = ask(&question).unwrap_or_default();
    let defined = answer.split('\0').filter_map(|name| Some((name, found.get(name)?.as_ref()?)));
    let records: String = defined.map(|(name, text)| format!("\0f{name} {text}")).collect();
    output.insert_str(trace.len() + MARK.len() + end, &records);
    output
}

/// A name has no text if its definitions differ, since nothing says which of them ran.
fn definitions(trace: &str) -> BTreeMap<&str, Option<String>> {
    let lines: Vec<_> = trace.split_inclusive('\n').collect();
    let starts = (0..lines.len()).filter_map(|at| Some((at, name_defined_by(lines[at])?)));
    let mut found = BTreeMap::new();
    for (at, name) in starts.take(MAX_DEFINITIONS) {
        let rest = &lines[at..lines.len().min(at + MAX_LINES)];
        let ends = (0..rest.len()).filter(|end| *end == 0 || may_end_one(rest[*end]));
        let mut texts = ends.take(MAX_POSSIBLE_ENDS).map(|end| rest[..=end].concat());
        let text = texts.find(|text| is_one_function(text));
        let known = found.entry(name).or_insert_with(|| text.clone());
        known.take_if(|known| text.as_ref() != Some(known));
    }
    found
}

fn name_defined_by(line: &str) -> Option<&str> {
    let (name, rest) = line.split_once('(')?;
    let name = name.trim();
    let is_name = name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    (is_name && rest.trim_start().starts_with(')')).then_some(name)
}

fn may_end_one(line: &str) -> bool {
    let line = line.trim();
    line.starts_with(['}', ')']) || line.ends_with("; }") || line.ends_with(";}")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_definition_is_taken_whole_or_not_at_all() {
        let long = "long ()\n{\n  cat <<EOF\n}\nEOF\n  true || { echo no; }\n}\n";
        let trace = format!(
            "Welcome\n{long}short() {{ :; }} # c\nruns() {{ :; }}; runs\n\
             if x; then\n  two() {{ a; }}\nelse\n  two() {{ b; }}\nfi\ncut() {{\n"
        );
        let found = definitions(&trace);
        assert_eq!(found["long"].as_deref(), Some(long));
        assert_eq!(found["short"].as_deref(), Some("short() { :; } # c\n"));
        assert_eq!([&found["runs"], &found["two"], &found["cut"]], [&None; 3]);
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn only_names_reach_the_question(trace in r"(f|é|\(\)|[ {}();:'$\n]){0,24}") {
            for name in definitions(&trace).into_keys() {
                prop_assert!(!name.is_empty() && name.chars().all(|c| c == 'f'));
            }
        }
    }
}
