//! The text of a diff.

use crate::Place;

pub fn unified(place: &Place) -> String {
    let diff = place.history().diff(&place.policy()).unwrap().unwrap();
    diff.unified().into_iter().map(|(_, line)| line + "\n").collect()
}

#[test]
fn changes_without_lines_are_remarks_that_git_passes_over() {
    let place = Place::with_git();
    place.world.host("touch private tool; seq 20 > count");
    place.run(
        r"chmod 600 private; chmod +x tool; printf '\0' > blob; sed -i.old 10d count; rm count.old
          head -c 9000000 /dev/zero | tr '\0' x > long; echo 1 > $'odd\e[2J\n\x22'; touch vacant",
    );
    let odd = r#"odd\033[2J\012\042""#;
    assert_eq!(
        unified(&place),
        format!(
            "# Added blob (binary)\n\
             diff --git a/count b/count\n--- a/count\n+++ b/count\n\
             @@ -7,7 +7,6 @@\n 7\n 8\n 9\n-10\n 11\n 12\n 13\n\
             # Added long (too large to show)\n\
             diff --git \"a/{odd} \"b/{odd}\nnew file mode 100644\n--- /dev/null\n+++ \"b/{odd}\n\
             @@ -0,0 +1,1 @@\n+1\n\
             # Modified private (only its permissions changed)\n\
             diff --git a/tool b/tool\nold mode 100644\nnew mode 100755\n\
             diff --git a/vacant b/vacant\nnew file mode 100644\n"
        )
    );
    place.world.write("turn.diff", unified(&place));
    place.undo();
    place.world.host("git apply ~/turn.diff; test -x tool; test -e vacant; test -e odd*");
}

#[test]
fn names_start_at_the_top_of_the_repository_as_git_expects() {
    let mut place = Place::with_git();
    place.write("part/b.txt", "1\n");
    place.world.workspace.push("part");
    place.run("echo 2 > b.txt");
    place.world.write("turn.diff", unified(&place));
    assert_eq!(place.world.host("git apply -R ~/turn.diff; cat b.txt"), "1\n");
}
