//! The input is a thread's file, as a kill, a disk or an editor may have left it.

use std::fs;

use pinfold_agent::Detail;
use pinfold_agent::threads::{Store, Turn};
use pinfold_agent::transcript::Transcript;
use pinfold_model::Entry;

const ID: &str = "019b7e00-0000-7000-8000-000000000001";

pub fn check(input: &[u8]) -> Option<()> {
    let (turns, history) = open_and_go_on(input)?;
    let lines: Vec<_> = input.split(|&byte| byte == b'\n').collect();
    if !input.starts_with("\u{feff}".as_bytes()) {
        let edited = ["\u{feff}".as_bytes(), &lines.join(b"\r\n\n".as_slice())].concat();
        assert!(
            open_and_go_on(&edited) == Some((turns.clone(), history.clone())),
            "saving matters"
        );
    }

    crate::stream::check_resumed(&history);
    let folder = "file:///p".parse().unwrap();
    for item in turns.iter().flat_map(|turn| &turn.items) {
        match &item.detail {
            Detail::Patch(run) => {
                let edits = pinfold_patch::intended_edits(&run.text, &run.findings, &folder);
                edits.iter().flatten().for_each(|edit| _ = edit.diff());
            }
            Detail::Restored(report) => crate::assert_fit_to_show(format_args!("{report:.9}")),
            _ => {}
        }
    }
    let is_accepted = !turns.is_empty() && !history.is_empty();
    Transcript::of(turns);
    is_accepted.then_some(())
}

/// What the file held. A new turn must add to that, and take nothing away.
fn open_and_go_on(file: &[u8]) -> Option<(Vec<Turn>, Vec<Entry>)> {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join(format!("threads/place/{ID}.jsonl"));
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(&path, file).unwrap();
    let store = Store::new(Some(home.path())).unwrap();
    assert_eq!(store.list(None).unwrap().count(), usize::from(!file.is_empty()));
    let turns = store.turns(ID, usize::MAX).inspect_err(|it| crate::assert_fit_to_show(it)).ok()?;
    let history = store.rehearse(ID, "go on").unwrap();

    let whole_lines = memchr::memrchr(b'\n', file).map_or(0, |end| end + 1);
    assert!(fs::read(&path).unwrap().starts_with(&file[..whole_lines]), "a line was changed");
    let later = store.turns(ID, usize::MAX).unwrap();
    assert_eq!(later.split_last().unwrap().1, turns);
    let longer = [&history[..], &[Entry::user("go on")]].concat();
    assert_eq!(store.rehearse(ID, "again").unwrap(), longer);
    Some((turns, history))
}
