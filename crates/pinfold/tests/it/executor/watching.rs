//! Output while a call waits, and commands in the background.

use std::cell::RefCell;
use std::time::Instant;

use super::*;

suite!(unless WindowsTarget, POSIX:
    output_comes_while_the_call_waits_and_the_result_is_whole,
    a_flood_is_thinned_and_keeps_its_end,
    a_command_can_be_listed_watched_and_stopped,
);

fn output_comes_while_the_call_waits_and_the_result_is_whole(target: &Target) {
    let bench = target.bench();
    // It goes on only once its first words have been seen. They end within a character.
    let line = r"printf 'one\342\202'; until [ -e seen ]; do sleep 0.01; done; printf '\254two'";
    let pieces = RefCell::new(Vec::new());
    let show = |text| {
        pieces.borrow_mut().push(text);
        std::fs::write(bench.world.workspace.join("seen"), "").unwrap();
    };
    let run =
        bench.executor.run_live(&bench.profile, bench.command(line), UNTIL_IT_ENDS, Some(&show));
    assert_eq!(ended(run), ("one€two".to_owned(), 0));
    assert_eq!(pieces.into_inner(), ["one", "€two"]);
}

fn a_flood_is_thinned_and_keeps_its_end(target: &Target) {
    let bench = target.bench();
    let line =
        "echo start; until [ -e seen ]; do sleep 0.01; done; yes €€€ | head -c 20000000; echo end";
    let (shown, began) = (RefCell::new(String::new()), Instant::now());
    let show = |text: String| {
        shown.borrow_mut().push_str(&text);
        std::fs::write(bench.world.workspace.join("seen"), "").unwrap();
    };
    let run =
        bench.executor.run_live(&bench.profile, bench.command(line), UNTIL_IT_ENDS, Some(&show));
    let (result, shown) = (ended(run).0, shown.into_inner());
    for text in [&result, &shown] {
        assert!(text.starts_with("start\n") && text.ends_with("€\nend\n"));
        assert!(text.contains("bytes cut") && !text.contains('\u{fffd}'));
    }
    assert!(shown.len() as u128 <= 40_000 + 64 * began.elapsed().as_millis());
}

fn a_command_can_be_listed_watched_and_stopped(target: &Target) {
    let bench = target.bench();
    let line = "echo up; until [ -e go ]; do sleep 0.01; done; echo last; touch said; sleep 600";
    let session = bench.start(bench.command(line), "up");
    let listed = || bench.executor.sessions().unwrap().into_iter().map(|it| (it.session, it.line));
    assert_eq!(listed().collect::<Vec<_>>(), [(session, line.to_owned())]);
    std::thread::scope(|scope| {
        let onlooker = scope.spawn(|| ended(bench.executor.peek(session, UNTIL_IT_ENDS)));
        bench.world.host("touch go");
        bench.executor.interrupt().unwrap();
        bench.await_file("said");
        bench.executor.stop(session).unwrap();
        let seen = onlooker.join().unwrap();
        assert_eq!((listed().count(), seen.0.as_str()), (0, "last\n"));
        assert_eq!(bench.conclude(session, ""), seen);
    });
    assert_failed(bench.executor.stop(session), "no session");
}
