//! Turns a file's bytes and a section's hunks into the new bytes. Nothing here touches a disk.

mod likeness;
mod nearest;
mod search;
mod text;

use std::ops::Range;

use crate::parse::{Hunk, Line, Sign};
use search::Search;
use text::{Splice, Text};

/// The new content, or why the hunks do not fit.
pub(crate) fn apply(content: &[u8], hunks: &[Hunk]) -> Result<Vec<u8>, String> {
    let text = Text::new(content)?;
    Ok(text.spliced(&place(&text, hunks)?.0))
}

/// How many lines come before each hunk, if they all fit.
pub(crate) fn starts(content: &[u8], hunks: &[Hunk]) -> Option<Vec<usize>> {
    Some(place(&Text::new(content).ok()?, hunks).ok()?.1)
}

/// What the hunks change, and where each starts.
fn place<'a>(text: &Text, hunks: &[Hunk<'a>]) -> Result<(Vec<Splice<'a>>, Vec<usize>), String> {
    let mut search = Search::new(text, hunks);
    let (mut splices, mut places) = (Vec::new(), Vec::new());
    // A hunk is sought from `starts.end` on. Failing that, it may start on the lines in `starts`:
    // its own `@@` line, or the closing context of the hunk before.
    let mut starts = 0..0;
    let mut previous_anchors: &[Line] = &[];
    for hunk in hunks {
        let old: Vec<Line> = hunk.old_lines().collect();
        let miss = |lines: &[Line], from| nearest::describe(text, lines, from);
        for (depth, &anchor) in hunk.anchors.iter().enumerate() {
            // Two hunks in one function may both name it.
            let is_repeated = !old.is_empty()
                && previous_anchors.get(depth).is_some_and(|it| it.text == anchor.text);
            match search.find(&[anchor], &starts)? {
                Some(found) => starts = found..found + 1,
                None if is_repeated => {}
                None => return Err(miss(&[anchor], starts.start)),
            }
        }
        previous_anchors = &hunk.anchors;

        if old.is_empty() && (hunk.anchors.is_empty() || hunk.at_end_of_file) {
            add_splices(hunk, text.len(), text.len(), &mut splices);
            places.push(text.len());
            continue;
        }
        let start =
            locate(&mut search, hunk, &old, &starts)?.ok_or_else(|| miss(&old, starts.start))?;
        places.push(start);
        let changed_up_to = add_splices(hunk, start, text.len(), &mut splices);
        starts = changed_up_to..text.len().min(start + old.len());
    }
    // Only lines for the end of the file can be out of order.
    splices.sort_by_key(|splice| splice.removed.start);
    Ok((splices, places))
}

fn locate(
    search: &mut Search,
    hunk: &Hunk,
    old: &[Line],
    starts: &Range<usize>,
) -> Result<Option<usize>, String> {
    let Some((last, others)) = old.split_last() else { return Ok(Some(starts.end)) };
    let found = if hunk.at_end_of_file {
        search.find_at_end(old, starts.start)
    } else {
        search.find(old, starts)?
    };
    // Editors show an empty line after the final newline, and authors copy it.
    let may_end_on_no_line = last.text.is_empty() && !others.is_empty();
    Ok(found.or_else(|| may_end_on_no_line.then(|| search.find_at_end(others, starts.start))?))
}

/// Adds one splice for each run of changed lines, and returns the line after the last of them.
fn add_splices<'a>(
    hunk: &Hunk<'a>,
    start: usize,
    line_count: usize,
    splices: &mut Vec<Splice<'a>>,
) -> usize {
    let (mut at, mut changed_up_to) = (start, start);
    for run in
        hunk.lines.chunk_by(|(one, _), (next, _)| (*one == Sign::Keep) == (*next == Sign::Keep))
    {
        let end = line_count.min(at + run.iter().filter(|(sign, _)| *sign != Sign::Add).count());
        if run[0].0 != Sign::Keep {
            let added = run
                .iter()
                .filter(|(sign, _)| *sign == Sign::Add)
                .map(|(_, line)| line.text)
                .collect();
            splices.push(Splice { removed: at..end, added });
            changed_up_to = end;
        }
        at = end;
    }
    changed_up_to
}
