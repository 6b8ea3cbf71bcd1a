//! The forms in which a patch may arrive, and what is said about a malformed one.

use super::*;

const PATCH: &str = "*** Begin Patch\n*** Add File: new\n+n\n+\n*** Update File: f\n@@\n a\n\n-b\n+c\n*** End Patch\n";

#[test]
fn a_patch_means_the_same_however_it_was_saved_or_wrapped() {
    for patch in [
        PATCH.trim_end().to_owned(),
        PATCH.replace('\n', "\r"),
        format!("\u{feff}{}", PATCH.replace('\n', "\r\n")),
        format!("\n\n{}\n", PATCH.replace("\n***", "\n\n***").replace("\n@@", "\n\n@@ ")),
        PATCH.replace("Patch\n", "Patch  \n").replace(": f", ":f "),
        format!("<<'EOF'\n{PATCH}EOF\n"),
        format!("apply_patch <<-\"PATCH\"\n{PATCH}PATCH"),
        format!("```diff\n{PATCH}```\n"),
    ] {
        let folder = Folder::with(&[("f", "a\n\nb\n")]);
        pinfold_patch::apply(&patch, folder.0.path()).unwrap();
        assert_eq!(folder.tree(), tree(&[("f", "a\n\nc\n"), ("new", "n\n\n")]), "{patch}");
    }
}

#[test]
fn markers_inside_content_are_content() {
    let folder = Folder::with(&[("f", "*** End Patch\n*** Add File: x\n@@\n")]);
    folder.apply("*** Update File: f\n *** End Patch\n *** Add File: x\n-@@\n*** Add File: g\n+*** End Patch\r").unwrap();
    assert_eq!(
        folder.tree(),
        tree(&[("f", "*** End Patch\n*** Add File: x\n"), ("g", "*** End Patch\r\n")])
    );
}

#[test]
fn a_syntax_error_names_its_line_and_the_fix() {
    let folder = Folder::with(&[("f", "a\n")]);
    for (sections, line, problem) in [
        ("", 1, "the patch is empty"),
        ("*** Create File: g", 2, "expected `*** Add File:`"),
        ("*** Add File:", 2, "the path of a file"),
        ("*** Add File: g/", 2, "the path of a file"),
        ("*** Add File: g\x1b[2J", 2, "found `g\u{fffd}[2J`"),
        ("*** Add File: g\n+a\n\n+b", 4, "`+` before each line"),
        ("*** Delete File: f\n-a", 3, "no lines under"),
        ("*** Update File: f", 2, "the update is empty"),
        (
            "*** Update File: f\n@@\n-a\nb",
            5,
            "a space, `-` or `+` before each line of a hunk, but found `b`",
        ),
        ("*** Update File: f\n@@\n-a\n@@", 5, "the hunk is empty"),
        ("*** Update File: f\n@@ -1,1 +1,1 @@\n-a", 3, "not line numbers"),
        ("*** Update File: f\n-a\n*** Move to: g", 4, "right after"),
        ("*** Update File: f\n-a\n*** End of File\n+b", 5, "a new section after"),
        ("*** Delete File: f\n*** End Patch\n*** Begin Patch", 4, "nothing after"),
    ] {
        let message = folder.refuse(sections);
        assert_has(&message, &format!("Invalid patch, line {line}: "));
        assert_has(&message, problem);
    }
    for (patch, problem) in [
        (" \n", "line 1: there is no text"),
        ("\n--- a/f\n+++ b/f", "line 2: expected `*** Begin Patch`, but found `--- a/f`"),
        (
            "*** Begin Patch\n*** Delete File: f\n",
            "line 2: the patch stops without `*** End Patch`",
        ),
    ] {
        assert_has(&pinfold_patch::apply(patch, folder.0.path()).unwrap_err().to_string(), problem);
    }
}

#[test]
fn what_is_too_large_is_refused() {
    let folder = Folder::with(&[("f", "")]);
    assert_has(&folder.refuse(&"+".repeat(pinfold_patch::MAX_PATCH_BYTES)), "over 16 MiB");
    assert_has(&folder.refuse(&"*** Delete File: f\n".repeat(10_001)), "over 10000 sections");
    let deep = "a/".repeat(500_000);
    assert_has(&folder.refuse(&format!("*** Add File: {deep}x\n+x")), "at most 4096 bytes");
    assert_has(&folder.refuse(&format!("*** Update File: f\n*** Move to: {deep}x")), "4096 bytes");
    fs::File::create(folder.path("f")).unwrap().set_len((256 << 20) + 1).unwrap();
    assert_has(&folder.apply("*** Update File: f\n+a").unwrap_err().to_string(), "over 256 MiB");
    folder.apply("*** Update File: f\n*** Move to: g\n*** Delete File: g").unwrap();
    assert_eq!(folder.tree(), tree(&[]));
}
