//! Pastes, completion, history, the editor, and drafts that must not be lost.

use rustix::process::Signal;

use super::*;

#[test]
fn a_paste_never_sends() {
    let scene = Scene::new([]);
    let terminal = scene.start(&[]);
    terminal.paste("aa\rbb\rcc");
    terminal.wait_for("› aa\n  bb\n  cc");
    terminal.press("\rdd\ree\r");
    terminal.enter_after("  cc\n  dd\n  ee");
    terminal.wait_for_idle_after("● done");
    assert_eq!(scene.model.requests().len(), 1);
    assert!(scene.last_request().contains(r"aa\nbb\ncc\ndd\nee\n"));
}

#[test]
fn huge_pastes_become_one_piece_each() {
    let scene = Scene::new([]);
    let terminal = scene.start(&[]);
    terminal.paste(&format!("{}\r", "x".repeat(99)).repeat(100_000));
    terminal.wait_for("› [pasted 100000 lines]");
    terminal.press("\x7f");
    terminal.wait_for("Ask for anything");
    terminal.press(&"unmarked line\r".repeat(200));
    terminal.wait_for("› [pasted 200 lines]");
    assert!(scene.model.requests().is_empty());
}

#[test]
fn the_cursor_follows_wide_characters() {
    let scene = Scene::new([]);
    let terminal = scene.start(&[]);
    terminal.paste("日本🙂e\u{301}");
    terminal.press("\x1b[D");
    assert!(eventually(
        || terminal.inspect(|screen| screen.cursor_position().1 == 8 && !screen.hide_cursor())
    ));
}

#[test]
fn files_and_earlier_prompts_can_be_searched() {
    let scene = Scene::new([]);
    scene.world.write("project/src/deep/parser.rs", "");
    let mut terminal = scene.start(&[]);
    terminal.paste("fix @dpars");
    terminal.wait_for("› src/deep/parser.rs");
    terminal.press("\t");
    terminal.enter_after("› fix src/deep/parser.rs");
    terminal.wait_for_idle_after("● done");
    terminal.send("/status");
    terminal.quit();

    let terminal = scene.start(&[]);
    terminal.press("\x12");
    terminal.send("PARSER");
    terminal.wait_until("the prompt", |screen| {
        screen.contains("› fix src/deep") && screen.contains(READY)
    });
}

#[test]
fn the_editor_gets_the_draft_and_the_keyboard() {
    let mut scene = Scene::new([]);
    scene
        .world
        .write("edit", "echo \"editing $(cat \"$1\")\"; read -r line; echo \"$line\" > \"$1\"");
    scene.world.env.insert("EDITOR".into(), format!("sh '{}/edit'", scene.world.home.display()));
    let terminal = scene.start(&[]);
    terminal.paste("rough");
    terminal.press("\x07");
    terminal.wait_for("editing rough");
    assert!(terminal.is_cooked());
    terminal.press("polished\r");
    terminal.wait_for("› polished");
    assert!(scene.model.requests().is_empty());
}

#[test]
fn a_draft_outlasts_a_kill() {
    let scene = Scene::new([]);
    let mut terminal = scene.start(&[]);
    terminal.paste("half a\rthought");
    scene.wait_for_kept("thought");
    terminal.signal(Signal::KILL);
    terminal.wait_for_exit();
    scene.start(&[]).wait_for("› half a\n  thought");
}
