//! What is shown of a patch.

use pinfold_patch::{Edit, examine, intended_changes, intended_edits};
use pinfold_paths::PathUri;

/// Every file holds the numbers from 1 to 9, unless it is called `unread`.
fn edits(folder: &str, sections: &str) -> Vec<Edit> {
    let folder: PathUri = folder.parse().unwrap();
    let patch = format!("*** Begin Patch\n{sections}\n*** End Patch");
    let read = |path: &PathUri| {
        (!path.to_string().ends_with("unread")).then(|| b"1\n2\n3\n4\n5\n6\n7\n8\n9\n".to_vec())
    };
    intended_edits(&patch, &examine(&patch, &folder, read), &folder).unwrap()
}

#[test]
fn a_diff_has_the_files_line_numbers() {
    let cases = [
        ("-2\n@@\n 7\n+x", "@@ -2,1 +1,0 @@\n-2\n@@ -7,1 +6,2 @@\n 7\n+x\n"),
        ("+end\n@@ 3\n+x", "@@ -3,0 +4,1 @@\n+x\n@@ -9,0 +11,1 @@\n+end\n"),
        (
            "-2\n 3\n 4\n@@\n 4\n-5\n@@\n-9",
            "@@ -2,4 +2,2 @@\n-2\n 3\n 4\n-5\n@@ -9,1 +6,0 @@\n-9\n",
        ),
    ];
    for (hunks, diff) in cases {
        assert_eq!(edits("file:///p", &format!("*** Update File: a\n{hunks}"))[0].diff(), diff);
    }
}

#[test]
fn a_hunk_that_was_not_found_has_no_place_and_still_makes_a_diff() {
    let sections = "*** Update File: unread\n-5\n+x\n*** Update File: a\n-absent\n\
                    *** Update File: a\n-5";
    let edits = edits("file:///p", sections);
    assert!(edits.iter().all(|edit| edit.hunks[0].starts.is_none()));
    assert_eq!(edits[0].diff(), "@@ -1,1 +1,1 @@\n-5\n+x\n");
}

#[test]
fn a_patch_for_a_machine_of_either_kind_can_be_shown() {
    for (folder, path) in [("file:///p", "/p/a"), ("file:///C:/p", r"C:\p\a")] {
        assert_eq!(edits(folder, "*** Delete File: a")[0].change.path.to_string(), path);
    }
}

#[test]
fn a_patch_has_at_most_a_million_lines() {
    for end in ["\n", "\r"] {
        let read = |lines: usize| {
            let blanks = end.repeat(lines - 2);
            let patch = format!("*** Begin Patch{end}*** Delete File: a{blanks}*** End Patch{end}");
            intended_changes(&patch, &"file:///p".parse().unwrap()).map_err(|it| it.to_string())
        };
        assert_eq!(read(1_000_000).unwrap().len(), 1);
        let refusal = "The patch is too large: it has over 1000000 lines. Split it up.";
        assert_eq!(read(1_000_001).unwrap_err(), refusal);
    }
}

#[test]
fn deleted_files_are_kept_as_long_as_they_are_text_and_fit() {
    let files = [
        ("a", "x".repeat(1 << 19)),
        ("b", "\0".into()),
        ("c", "y".repeat(600_000)),
        ("d", "z".into()),
    ];
    let sections = files.iter().map(|(name, _)| format!("*** Delete File: {name}\n"));
    let patch = format!("*** Begin Patch\n{}*** End Patch", String::from_iter(sections));
    let (folder, mut texts) = ("file:///p".parse().unwrap(), files.iter());
    let findings = examine(&patch, &folder, |_| Some(texts.next()?.1.clone().into()));
    let edits = intended_edits(&patch, &findings, &folder).unwrap();
    let lengths = edits.iter().map(|edit| edit.deleted_text.as_ref().map(String::len));
    assert_eq!(Vec::from_iter(lengths), [Some(1 << 19), None, None, Some(1)]);
}
