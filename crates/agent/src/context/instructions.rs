//! `AGENTS.md` and its kin, as a section of the system prompt.

use pinfold_executor::Guide;

use super::text_of;

const MAX_KIB: usize = 32;

const HEADING: &str = "\n# Instructions from the user's files\n\
Follow these. Each covers its own folder and everything below, a later one outranks an earlier, \
and the user's messages outrank them all. A subfolder may have an AGENTS.md of its own: read it \
before you change files there.\n";

pub(super) fn section(files: &[Guide], notices: &mut Vec<String>) -> String {
    let (mut sections, mut room) = (Vec::new(), MAX_KIB << 10);
    // The nearest file matters most, so it is the last to be cut.
    for file in files.iter().rev() {
        let Some(text) = text_of(file, notices) else { continue };
        let (path, text) = (file.path.to_string(), text.trim());
        let kept = &text[..text.floor_char_boundary(room)];
        room -= kept.len();
        if kept.contains(char::REPLACEMENT_CHARACTER) {
            notices.push(format!("Some characters of {path:?} were lost; save it as UTF-8."));
        }
        let mut mark = "";
        if kept.len() < text.len() {
            let effect = if kept.is_empty() { "left out" } else { "cut short" };
            notices.push(format!(
                "The instruction files hold more than {MAX_KIB} KiB, so {path:?} was {effect}. \
                 Shorten them, or move what is seldom needed into skills."
            ));
            (mark, room) = ("\n[The rest of this file did not fit.]", 0);
        }
        if !kept.is_empty() {
            sections
                .push(format!("\n<instructions file={path:?}>\n{kept}{mark}\n</instructions>\n"));
        }
    }
    if sections.is_empty() {
        return String::new();
    }
    sections.into_iter().rev().fold(HEADING.to_owned(), |all, section| all + &section)
}
