use std::time::Duration;

use proptest::prelude::*;

use super::row::MAX_LIVE_OUTPUT_BYTES;
use super::*;
use crate::{CommandRun, TurnId};

fn command(id: u64) -> Item {
    let (line, output, denials) = Default::default();
    let run = CommandRun { line, output, status: CommandStatus::Running, denials };
    Item { id: ItemId(id), detail: Detail::Command(run) }
}

fn text_of(row: &Row) -> String {
    row.content.text().unwrap_or_default().to_owned()
}

fn event() -> impl Strategy<Value = Event> {
    (0..7, 0..3_u64, "[a€\n]{0,4}").prop_map(|(kind, id, text)| match kind {
        0 | 1 => Event::TextPreview { item: ItemId(id), text },
        2 => Event::ItemCompleted(Item { id: ItemId(id), detail: Detail::Message(text) }),
        3 => Event::ItemUpdated(command(id + 3)),
        4 | 5 => Event::CommandOutput { item: ItemId(id + 3), text: text.repeat(20_000) },
        _ => Event::Retrying(Retry { attempt: 1, wait: Duration::ZERO, cause: text }),
    })
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(64))]

    #[test]
    fn a_reader_that_looks_now_and_then_misses_nothing(
        steps in prop::collection::vec((event(), any::<bool>()), 0..40),
    ) {
        let (mut transcript, mut copy, mut seen) = (Transcript::of(Vec::new()), BTreeMap::new(), 0);
        for (event, looks) in steps {
            transcript.apply(event);
            if !looks {
                continue;
            }
            for row in transcript.rows() {
                let text: &mut String = copy.entry(row.key).or_default();
                match row.change_since(seen) {
                    Some(Change::Whole) => *text = text_of(row),
                    Some(Change::Grown(more)) => *text += more,
                    None => {}
                }
                prop_assert!(*text == text_of(row) && text.len() <= MAX_LIVE_OUTPUT_BYTES);
            }
            seen = transcript.revision();
        }
    }
}

#[test]
fn a_turns_end_voids_previews_keeps_commands_and_hands_back_unsent_words() {
    let mut transcript = Transcript::of(Vec::new());
    transcript.apply(Event::ItemStarted(command(0)));
    transcript.apply(Event::CommandOutput { item: ItemId(0), text: "live".into() });
    transcript.apply(Event::ItemUpdated(command(0)));
    transcript.apply(Event::TextPreview { item: ItemId(1), text: "half".into() });
    transcript.note_steering("late".into());
    let (turn, outcome, unsent) = (TurnId(1), Outcome::Interrupted, vec!["late".into()]);
    transcript.apply(Event::TurnEnded {
        turn,
        outcome,
        usage: Default::default(),
        unsent,
        hit_output_limit: false,
    });

    let rows = Vec::from_iter(transcript.rows().iter().map(|row| &row.content));
    assert!(matches!(
        rows[..],
        [running, Content::Void, Content::Interrupted, Content::Unsent(text)]
            if running.text() == Some("live") && text == "late"
    ));
    assert!(transcript.is_busy() && transcript.steering.is_empty());
}

#[test]
fn the_oldest_rows_give_way() {
    let mut transcript = Transcript::of(Vec::new());
    transcript.apply(Event::ItemStarted(command(0)));
    (0..MAX_ROWS).for_each(|_| transcript.apply(Event::Notice(String::new())));
    transcript.apply(Event::CommandOutput { item: ItemId(0), text: "gone".into() });
    assert_eq!((transcript.rows().len(), transcript.rows()[0].key), (MAX_ROWS, 1));
}
