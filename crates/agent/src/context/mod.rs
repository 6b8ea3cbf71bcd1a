//! What the user and the project have written for the model: instructions, and skills.

mod instructions;
mod skills;

use std::path::Path;

use pinfold_executor::{Guide, Guides};

pub(crate) use self::skills::Skills;

#[derive(Default)]
pub(crate) struct Context {
    /// The end of the system prompt. It is empty if there is nothing to say.
    pub text: String,
    pub skills: Skills,
}

impl Context {
    /// Blocks. Adds to `notices` what the user should know about the files.
    ///
    /// pinfold's `home` is read here. The `project`'s were read by the executor, inside the walls.
    pub fn load(
        project: pinfold_executor::Result<Guides>,
        home: Option<&Path>,
        notices: &mut Vec<String>,
    ) -> Self {
        let own = home.map(Guides::in_folder).unwrap_or_default();
        let project = project.unwrap_or_else(|error| {
            notices.push(format!("The project's instructions and skills were not read: {error}."));
            Guides::default()
        });
        let mut files = own.instructions;
        files.retain(|file| !project.instructions.contains(file));
        files.extend(project.instructions);
        let skills = Skills::new(&project.skills, &own.skills, notices);
        Self { text: instructions::section(&files, notices) + &skills.section(), skills }
    }
}

/// A file's text, however it was saved, or a notice of why it is left out.
fn text_of(guide: &Guide, notices: &mut Vec<String>) -> Option<String> {
    let text = guide.start().and_then(decode);
    let tell = |reason| notices.push(format!("Left out {:?}: {reason}.", guide.path.to_string()));
    text.map_err(tell).ok()
}

fn decode(bytes: &[u8]) -> Result<String, String> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    if text.contains('\0') {
        return Err("it is not text that pinfold can read; save it as UTF-8".to_owned());
    }
    Ok(text.replace("\r\n", "\n").replace('\r', "\n"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_way_of_saving_gives_the_same_text_or_a_reason() {
        let utf16 = |text: &str, unit: fn(u16) -> [u8; 2]| -> Vec<u8> {
            text.encode_utf16().flat_map(unit).collect()
        };
        let marked = "\u{feff}Grüße\r日本\r\n";
        for bytes in
            [marked.into(), utf16(marked, u16::to_le_bytes), utf16(marked, u16::to_be_bytes)]
        {
            assert_eq!(decode(&bytes).unwrap(), "Grüße\n日本\n");
        }
        assert!(decode(&utf16("no mark", u16::to_le_bytes)).unwrap_err().contains("UTF-8"));
    }
}
