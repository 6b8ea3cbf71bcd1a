use std::borrow::Cow;
use std::io::Cursor;

use pinfold_model::{Content, Entry, ToolCall, ToolResult};
use pinfold_paths::{Convention, PathUri};
use pinfold_testkit::seeded;
use proptest::prelude::*;
use tempfile::TempDir;

use super::lines::Backwards;
use super::*;
use crate::{Detail, Event, Item, ItemId, Outcome, TurnId};

struct Fixture {
    store: Store,
    place: Place,
    _home: TempDir,
}

impl Fixture {
    fn new() -> Self {
        let home = TempDir::new().unwrap();
        let store = Store::new(Some(home.path())).unwrap();
        Self { store, place: Place::new(None, Path::new("/w")), _home: home }
    }

    /// A closed thread with one turn for each prompt.
    fn thread(&self, prompts: &[&str]) -> String {
        let header = header();
        let recorder = self.store.create(&self.place, header.clone());
        for (prompt, n) in prompts.iter().zip(1..) {
            recorder.note(&Event::TurnStarted(TurnId(n)), ItemId(n));
            add(&recorder, Entry::user(*prompt));
            let detail = Detail::User { text: (*prompt).to_owned(), images: 0 };
            recorder.note(&Event::ItemCompleted(Item { id: ItemId(n), detail }), ItemId(n));
            let outcome = Cow::Owned(Outcome::Interrupted);
            recorder.append(&Record::TurnEnded { outcome, usage: Default::default() });
        }
        header.id
    }

    fn rewrite(&self, id: &str, change: impl FnOnce(String) -> String) -> PathBuf {
        let path = self.store.find(id).unwrap();
        fs::write(&path, change(fs::read_to_string(&path).unwrap())).unwrap();
        path
    }
}

fn header() -> Header {
    Header::new(PathUri::from_spelling(Convention::Posix, "/w").unwrap(), "m".into(), "p".into())
}

fn add(recorder: &Recorder, entry: Entry) {
    recorder.append(&Record::Entry(Cow::Owned(entry)));
}

fn users(prompts: &[&str]) -> Vec<Entry> {
    prompts.iter().copied().map(Entry::user).collect()
}

#[test]
fn a_file_cut_at_any_byte_resumes_with_every_whole_record() {
    let fixture = Fixture::new();
    let id = fixture.thread(&["one", "twö"]);
    let path = fixture.store.find(&id).unwrap();
    let whole = fs::read(&path).unwrap();
    for length in 0..=whole.len() {
        fs::write(&path, &whole[..length]).unwrap();
        let text = String::from_utf8_lossy(&whole[..length]);
        let is_whole = |prompt: &&str| text.contains(&format!("{prompt}\"}}]}}}}"));
        let mut wanted: Vec<_> = ["one", "twö"].into_iter().filter(is_whole).collect();

        let (replay, recorder) = fixture.store.resume(&id).unwrap();
        assert_eq!((replay.entries, replay.damage), (users(&wanted), None), "{text}");
        add(&recorder, Entry::user("three"));
        wanted.push("three");
        let replay = fixture.store.peek(&id).unwrap();
        assert_eq!((replay.entries, replay.damage), (users(&wanted), None), "{text}");
    }
}

#[test]
fn a_damaged_line_is_named_and_left_in_place() {
    let fixture = Fixture::new();
    let id = fixture.thread(&["one", "two"]);
    let path = fixture.rewrite(&id, |text| text.replacen(r#"{"entry""#, "\0\0", 1));
    let before = fs::read_to_string(&path).unwrap();
    let (replay, _) = fixture.store.resume(&id).unwrap();
    assert_eq!(replay.entries, users(&["two"]));
    let offset = before.find('\0').unwrap();
    assert!(replay.damage.unwrap().contains(&format!("the first at byte {offset}.")));
    assert_eq!(fs::read_to_string(&path).unwrap(), before);
}

#[test]
fn a_file_that_an_editor_saved_reads_the_same() {
    let fixture = Fixture::new();
    let id = fixture.thread(&["one", "two"]);
    let turns = fixture.store.turns(&id, 9).unwrap();
    fixture.rewrite(&id, |text| format!("\u{feff}{}", text.trim_end().replace('\n', "\r\n\r\n")));
    let replay = fixture.store.peek(&id.to_uppercase()).unwrap();
    assert_eq!((replay.entries, replay.damage), (users(&["one", "two"]), None));
    assert_eq!((replay.last_turn, replay.next_item), (TurnId(2), ItemId(3)));
    assert_eq!(fixture.store.turns(&id, 9).unwrap(), turns);
    assert_eq!(fixture.store.turns(&id, 1).unwrap(), turns[1..]);
    assert_eq!(fixture.store.summary(&id).unwrap().preview, "one");
}

#[test]
fn a_newer_format_and_a_wrong_id_are_refused() {
    let fixture = Fixture::new();
    let id = fixture.thread(&["one"]);
    fixture.rewrite(&id, |text| text.replace(r#""format":1"#, r#""format":2"#));
    assert!(matches!(fixture.store.resume(&id), Err(Error::TooNew { found: 2, .. })));
    for wrong in ["../x", "", &header().id] {
        assert!(matches!(fixture.store.resume(wrong), Err(Error::NoSuchThread(_))));
    }
}

#[test]
fn one_process_writes_a_thread_while_others_read_and_fork_it() {
    let fixture = Fixture::new();
    let id = fixture.thread(&["one"]);
    let (_, recorder) = fixture.store.resume(&id).unwrap();
    assert!(matches!(fixture.store.resume(&id), Err(Error::InUse(_))));

    let copy = Header { forked_from: Some(id.clone()), ..header() };
    fixture.store.fork(&id, &fixture.place, &copy).unwrap();
    add(&recorder, Entry::user("two"));
    assert_eq!(fixture.store.resume(&copy.id).unwrap().0.entries, users(&["one"]));
    assert_eq!(fixture.store.summary(&copy.id).unwrap().forked_from, Some(id.clone()));
    recorder.close();
    assert_eq!(fixture.store.resume(&id).unwrap().0.entries, users(&["one", "two"]));
}

#[test]
fn resuming_reads_nothing_before_the_live_context() {
    let fixture = Fixture::new();
    let id = fixture.thread(&["one", "two", "three"]);
    fixture.rewrite(&id, |text| text.replacen(r#"{"entry""#, "never read", 1));
    let (_, recorder) = fixture.store.resume(&id).unwrap();
    recorder.append(&Record::Compacted { summary: "old".into(), kept: 2 });
    add(&recorder, Entry::user("too long"));
    recorder.append(&Record::Compacted { summary: "notes".into(), kept: 2 });
    recorder.append(&Record::Retracted {});
    let replay = fixture.store.peek(&id).unwrap();
    assert_eq!((replay.entries, replay.damage), (users(&["notes", "three"]), None));
}

#[test]
fn results_that_were_recorded_apart_go_back_together() {
    let fixture = Fixture::new();
    let id = fixture.thread(&["one"]);
    let call = |id: &str| ToolCall {
        id: id.into(),
        name: "x".into(),
        input: "{}".into(),
        freeform: false,
    };
    let result = |id: &str| ToolResult {
        call_id: id.into(),
        freeform: false,
        text: "ok".into(),
        image: None,
    };
    let reply = Entry::Reply(["a", "b"].map(|id| Content::Call(call(id)).into()).into());
    let (_, recorder) = fixture.store.resume(&id).unwrap();
    add(&recorder, reply.clone());
    ["a", "b"].into_iter().for_each(|id| add(&recorder, Entry::Results(vec![result(id)])));
    recorder.append(&Record::Compacted { summary: "notes".into(), kept: 1 });
    let wanted = [Entry::user("notes"), reply, Entry::Results(vec![result("a"), result("b")])];
    assert_eq!(fixture.store.peek(&id).unwrap().entries, wanted);
}

#[test]
fn a_listing_is_by_last_change_and_by_place() {
    let fixture = Fixture::new();
    let ids = ["a\n  b", "c", "d"].map(|prompt| fixture.thread(&[prompt]));
    for (id, day) in ids.iter().zip([3, 1, 2]) {
        let file = File::options().write(true).open(fixture.store.find(id).unwrap()).unwrap();
        file.set_modified(std::time::UNIX_EPOCH + std::time::Duration::from_hours(24 * day))
            .unwrap();
    }
    let previews = |place| Vec::from_iter(fixture.store.list(place).unwrap().map(|it| it.preview));
    assert_eq!(previews(Some(std::slice::from_ref(&fixture.place))), ["a b", "d", "c"]);
    assert_eq!(previews(None), ["a b", "d", "c"]);
    let far = Place::new(Some("ssh box pinfold exec-server"), Path::new("/w"));
    assert!(matches!(fixture.store.last(Some(&far)), Err(Error::NoneHere)));
}

#[test]
fn a_listing_of_many_misses_none_and_takes_no_other_file() {
    let fixture = Fixture::new();
    let path = fixture.store.find(&fixture.thread(&["one"])).unwrap();
    for n in 0..1_200 {
        fs::write(path.with_file_name(format!("00000000-0000-7000-8000-{n:012}.jsonl")), "\n")
            .unwrap();
    }
    fs::write(path.with_extension("draft"), "x").unwrap();
    assert_eq!(fixture.store.list(None).unwrap().len(), 1_201);
}

proptest! {
    #![proptest_config(seeded(64))]

    #[test]
    fn lines_come_back_in_reverse_with_their_offsets(
        lengths in prop::collection::vec(prop_oneof![0..4usize, 0..200_000usize], 1..6),
    ) {
        let lines = lengths.iter().zip(b'a'..).map(|(length, letter)| vec![letter; *length]);
        let bytes = lines.collect::<Vec<_>>().join(&b'\n');
        let mut file = Cursor::new(&bytes);
        let mut backwards = Backwards::new(&mut file).unwrap();
        for wanted in bytes.rsplit(|byte| *byte == b'\n') {
            let offset = wanted.as_ptr() as u64 - bytes.as_ptr() as u64;
            prop_assert!(backwards.next().unwrap() == Some((offset, wanted)));
        }
        prop_assert!(backwards.next().unwrap().is_none());
    }

    #[test]
    fn damage_anywhere_costs_at_most_the_lines_that_it_touches(at: prop::sample::Index, byte: u8) {
        let fixture = Fixture::new();
        let id = fixture.thread(&["one", "two", "three"]);
        let path = fixture.store.find(&id).unwrap();
        let mut bytes = fs::read(&path).unwrap();
        let header = bytes.iter().position(|byte| *byte == b'\n').unwrap();
        *at.get_mut(&mut bytes[header..]) = byte;
        fs::write(&path, bytes).unwrap();
        prop_assert!(fixture.store.resume(&id).unwrap().0.entries.len() >= 2);
        prop_assert!(fixture.store.turns(&id, 9).unwrap().len() >= 2);
        prop_assert_eq!(fixture.store.list(None).unwrap().count(), 1);
    }
}
