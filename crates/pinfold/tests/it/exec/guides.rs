//! Instruction files and skills.

use std::fs;

use super::*;

impl Scene {
    /// Writes a file by its path from the scratch user's home.
    fn plant(&self, path: &str, bytes: impl AsRef<[u8]>) {
        let path = self.world.workspace.join(path.replace('~', ".."));
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(path, bytes).unwrap();
    }

    /// Runs a turn, and returns its first request and what the user was told.
    fn first_request(&self, words: &[&str]) -> (String, String) {
        let run = self.exec(words).arg("go").finish().succeeded();
        (self.model.requests()[0].body.to_string(), run.err)
    }
}

#[test]
fn instructions_come_from_home_and_then_from_the_root_down() {
    let scene = Scene::new([]);
    let utf16 = "\u{feff}Fourth.\r\n".encode_utf16().flat_map(u16::to_le_bytes);
    scene.plant("~/.pinfold/AGENTS.md", "First.");
    scene.plant("~/AGENTS.md", "UNWANTED above the root");
    scene.plant("agents.MD", "\u{feff}Second.\r\nToo.\r\n");
    scene.plant("CLAUDE.md", "UNWANTED beside AGENTS.md");
    scene.plant("a/AGENTS.md", "UNWANTED beside an override");
    scene.plant("a/AGENTS.override.md", "Third.");
    scene.plant("a/b/AGENTS.md", "\r\n");
    scene.plant("a/b/CLAUDE.md", utf16.collect::<Vec<_>>());
    scene.plant("a/b/c/AGENTS.md", "UNWANTED below the working folder");
    let (request, _) = scene.first_request(&["-C", "a/b"]);
    let places =
        ["First.", r"\nSecond.\nToo.\n", "Third.", "Fourth."].map(|it| request.find(it).expect(it));
    assert!(places.is_sorted() && !request.contains("UNWANTED"), "{request}");
    assert!(!request.contains("read_skill"));
}

#[test]
fn past_the_limit_the_nearest_instructions_stay_and_the_user_is_told() {
    let scene = Scene::new([]);
    scene.plant("AGENTS.md", "€".repeat(100_000));
    scene.plant("a/AGENTS.md", "Nearest.");
    let (request, told) = scene.first_request(&["-C", "a"]);
    assert!(request.contains("Nearest."));
    assert_eq!(request.matches('€').count(), ((32 << 10) - "Nearest.".len()) / 3);
    assert_mentions(&told, &["32 KiB", "AGENTS.md", "cut short"]);
}

#[cfg(unix)]
#[test]
fn a_link_to_a_hidden_file_gives_the_model_nothing() {
    let read = |name, file| Step::call("read_skill", json!({ "name": name, "file": file }));
    let scene = Scene::new([read("near", "key"), read("own", "key"), read("own", "../../x")]);
    scene.world.host(
        "for skill in .agents/skills/near ~/.pinfold/skills/own; do
           mkdir -p $skill; echo text > $skill/SKILL.md; ln -s ~/.ssh/id_test $skill/key
         done
         mkdir .agents/skills/bad; ln -s ~/.ssh/id_test .agents/skills/bad/SKILL.md
         ln -s ~/.ssh/id_test AGENTS.md",
    );
    let (request, told) = scene.first_request(&[]);
    assert!(!request.contains(CANARY));
    assert_mentions(&told, &["Left out", "AGENTS.md", "bad/SKILL.md"]);
    (0..3).for_each(|index| scene.assert_result(index, &["Error: cannot read"]));
    assert!(!scene.model.results().concat().contains(CANARY));
}

#[test]
fn skills_are_listed_by_name_and_read_on_demand() {
    let read = |arguments| Step::call("read_skill", arguments);
    let scene = Scene::new([
        read(json!({ "name": "own" })),
        read(json!({ "name": "$own", "file": "more/notes.md" })),
        read(json!({ "name": "twin" })),
        read(json!({ "name": "nothing" })),
    ]);
    let skill = |name, about| {
        format!("---\r\nname: {name}\r\ndescription: {about}\r\n---\r\nBODY of {about}")
    };
    scene.plant("~/.pinfold/skills/own/SKILL.md", skill("own", "pinfold's"));
    scene.plant("~/.pinfold/skills/own/more/notes.md", "The notes.");
    scene.plant("~/.codex/skills/group/c/skill.md", skill("c", "Codex's"));
    scene.plant("~/.codex/skills/.system/s/SKILL.md", skill("s", "UNWANTED"));
    scene.plant("~/.claude/skills/twin/SKILL.md", skill("twin", "UNWANTED"));
    scene.plant(".agents/skills/twin/SKILL.md", skill("twin", "the project's"));
    let (request, _) = scene.first_request(&[]);
    assert_mentions(&request, &["- own: pinfold's", "- c: Codex's", "- twin: the project's"]);
    assert!(!request.contains("BODY") && !request.contains("UNWANTED"), "{request}");
    scene.assert_result(0, &["BODY of pinfold's"]);
    scene.assert_result(1, &["The notes."]);
    scene.assert_result(2, &["BODY of the project's", ".agents"]);
    scene.assert_result(3, &["no skill named nothing"]);
}
