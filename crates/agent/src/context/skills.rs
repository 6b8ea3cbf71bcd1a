//! Skills: folders with a `SKILL.md`, which the model is told of by name and reads when it needs one.

use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path};

use pinfold_executor::{Error, Executor, Guide, Result};
use pinfold_paths::PathUri;
use pinfold_policy::Profile;

use super::{decode, text_of};

const MAX_NAME_CHARACTERS: usize = 64;
const MAX_DESCRIPTION_CHARACTERS: usize = 1024;
/// Past this, skills are listed without their descriptions.
const MAX_LIST_BYTES: usize = 24 << 10;
const MAX_FILE_BYTES: u64 = 256 << 10;
const MAX_NOTICES: usize = 5;

#[derive(Clone, Default)]
pub(crate) struct Skills(Vec<Skill>);

#[derive(Clone)]
struct Skill {
    name: String,
    description: String,
    file: PathUri,
    /// Whether it lies in pinfold's home, where neither commands nor the executor reach.
    is_own: bool,
}

impl Skills {
    /// Of two with one name, the first stands: the workspace's before those in pinfold's home.
    pub(super) fn new(reachable: &[Guide], own: &[Guide], notices: &mut Vec<String>) -> Self {
        let (mut skills, mut problems) = (Vec::<Skill>::new(), Vec::new());
        let own = own.iter().map(|guide| (guide, true));
        for (guide, is_own) in reachable.iter().map(|guide| (guide, false)).chain(own) {
            let Some(text) = text_of(guide, &mut problems) else { continue };
            let skill = Skill::new(&text, &guide.path, is_own);
            let is_manual = field(&text, "disable-model-invocation").is_some_and(|it| is_yes(&it));
            if skills.iter().all(|other| !other.name.eq_ignore_ascii_case(&skill.name)) {
                let only_on_request = || "Use only when the user names it.".to_owned();
                let description = if is_manual { only_on_request() } else { skill.description };
                skills.push(Skill { description, ..skill });
            }
        }
        notices.extend(problems.into_iter().take(MAX_NOTICES));
        Self(skills)
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(super) fn section(&self) -> String {
        if self.is_empty() {
            return String::new();
        }
        let mut text =
            "\n# Skills\nEach is a guide to one kind of task. When the task fits one, or \
            the user names one (as `$name`, say), call `read_skill` first, and follow it.\n"
                .to_owned();
        for Skill { name, description, .. } in &self.0 {
            text += &match text.len() < MAX_LIST_BYTES {
                true => format!("- {name}: {description}\n"),
                false => format!("- {name}\n"),
            };
        }
        text
    }

    /// Blocks. What the model gets for a skill's `SKILL.md`, or for another `file` in its folder.
    pub fn read(
        &self,
        executor: &dyn Executor,
        profile: &Profile,
        name: &str,
        file: Option<&str>,
    ) -> Result<String> {
        let name = name.trim().trim_start_matches('$');
        let skill = self.0.iter().find(|skill| skill.name.eq_ignore_ascii_case(name));
        let skill = skill.ok_or_else(|| {
            Error::Failed(format!("there is no skill named {name:.64}. Use a name from the list"))
        })?;
        let folder = skill.file.parent().unwrap_or_else(|| skill.file.clone());
        let what = file.unwrap_or("SKILL.md");
        let failed = |cause: String| Error::Failed(format!("cannot read {what:.200}: {cause}"));
        let path = file.map_or(Ok(skill.file.clone()), |file| folder.join(file));
        let path = path.ok().filter(|path| folder.contains(path));
        let path =
            path.ok_or_else(|| failed("give a path inside the skill's folder".to_owned()))?;
        let (bytes, place) = if skill.is_own {
            let bytes = read_own(&folder, &path, file.is_none());
            let place = "Commands cannot reach this skill's folder. Read its other files with \
                         read_skill, and to run one of its scripts, write a copy to $TMPDIR.";
            (bytes.map_err(|cause| failed(cause.to_string()))?, place.to_owned())
        } else {
            let place = format!("This skill's folder is {:?}.", folder.to_string());
            (executor.read_file(profile, &path, MAX_FILE_BYTES)?, place)
        };
        let text = decode(&bytes).map_err(failed)?;
        Ok(if file.is_none() { format!("{place}\n\n{text}") } else { text })
    }
}

impl Skill {
    fn new(text: &str, file: &PathUri, is_own: bool) -> Self {
        let folder = file.segments().rev().nth(1).map(String::from_utf8_lossy).unwrap_or_default();
        let name = field(text, "name").unwrap_or_else(|| folder.into_owned());
        let body = front_matter(text).map_or(text, |(_, body)| body);
        let first_line = || body.lines().find(|line| !line.trim().is_empty()).map(str::to_owned);
        let description = field(text, "description").or_else(first_line).unwrap_or_default();
        Self {
            name: one_line(&name, MAX_NAME_CHARACTERS),
            description: one_line(description.trim_start_matches('#'), MAX_DESCRIPTION_CHARACTERS),
            file: file.clone(),
            is_own,
        }
    }
}

/// No walls stand around this read, and the folder may be a link into a workspace. So what the
/// model names must really lie in it, and be no dot file such as `.env`.
fn read_own(folder: &PathUri, path: &PathUri, is_listed: bool) -> io::Result<Vec<u8>> {
    let (folder, path) = (folder.to_native()?.canonicalize()?, path.to_native()?.canonicalize()?);
    let is_plain = |name: Component| !name.as_os_str().as_encoded_bytes().starts_with(b".");
    let is_inside =
        path.strip_prefix(folder).is_ok_and(|rest: &Path| rest.components().all(is_plain));
    let is_linked_skill =
        is_listed && path.extension().is_some_and(|it| it.eq_ignore_ascii_case("md"));
    if !(is_inside || is_linked_skill) || !path.is_file() {
        return Err(io::Error::other("it is not one of the skill's own files"));
    }
    let mut bytes = Vec::new();
    if File::open(path)?.take(MAX_FILE_BYTES + 1).read_to_end(&mut bytes)? as u64 > MAX_FILE_BYTES {
        return Err(io::Error::other(format!("it is larger than {} KiB", MAX_FILE_BYTES >> 10)));
    }
    Ok(bytes)
}

/// The block between the `---` lines at the top, and what follows it.
fn front_matter(text: &str) -> Option<(&str, &str)> {
    let rest = text.trim_start().strip_prefix("---")?;
    Some(rest.split_once("\n---").unwrap_or((rest, "")))
}

/// A top-level value of the front matter. Much of that in the wild is not valid YAML, with a colon
/// in a plain description, so a YAML parser would turn away skills that other agents take.
fn field(text: &str, key: &str) -> Option<String> {
    let mut lines = front_matter(text)?.0.lines();
    let first = lines.find_map(|line| {
        line.split_once(':').filter(|(name, _)| name.trim_end().eq_ignore_ascii_case(key))
    })?;
    let first = Some(first.1.trim()).filter(|it| !(it.starts_with(['>', '|']) && it.len() <= 3));
    let rest = lines.take_while(|line| line.is_empty() || line.starts_with([' ', '\t']));
    let value = first.into_iter().chain(rest.map(str::trim)).collect::<Vec<_>>().join(" ");
    let value = value.trim();
    let between = |quote| value.strip_prefix(quote)?.strip_suffix(quote);
    let unquoted = between('"').map(|it: &str| it.replace("\\\"", "\""));
    let unquoted = unquoted.or_else(|| between('\'').map(|it| it.replace("''", "'")));
    Some(unquoted.unwrap_or_else(|| value.to_owned())).filter(|value| !value.is_empty())
}

/// In any of YAML's spellings, with or without a comment.
fn is_yes(value: &str) -> bool {
    let word = value.split_whitespace().next().unwrap_or_default();
    ["true", "yes", "on"].iter().any(|yes| word.eq_ignore_ascii_case(yes))
}

fn one_line(text: &str, most: usize) -> String {
    let words =
        text.split(|c: char| c.is_whitespace() || c.is_control()).filter(|it| !it.is_empty());
    words.collect::<Vec<_>>().join(" ").chars().take(most).collect()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn heading(text: &str) -> (String, String) {
        let skill = Skill::new(text, &"file:///skills/folder/SKILL.md".parse().unwrap(), false);
        (skill.name, skill.description)
    }

    #[test]
    fn front_matter_is_read_as_people_write_it() {
        for (text, name, description) in [
            (
                "---\nname: pdf\ndescription: Use when: it's a PDF\n---\nx",
                "pdf",
                "Use when: it's a PDF",
            ),
            ("\n---\nName: 'a''b'\ndescription: \"say \\\"x\\\"\"\n---", "a'b", "say \"x\""),
            ("---\ndescription: >-\n  one\n\n  two\nmeta:\n  name: no\n---", "folder", "one two"),
            ("---\nname:\n---\n\n# Title\nname: no", "folder", "Title"),
            ("Just text.", "folder", "Just text."),
        ] {
            assert_eq!(heading(text), (name.to_owned(), description.to_owned()), "{text}");
        }
    }

    #[test]
    fn a_flag_is_read_as_yaml_spells_it() {
        assert_eq!(["true", "True", "yes", "true # it deploys"].map(is_yes), [true; 4]);
        assert_eq!(["false", "no # not true", "truer"].map(is_yes), [false; 3]);
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn a_skill_takes_one_line_of_the_list(text in "(---|name:|description:|[ '\">|é\r\n]){0,30}") {
            let (name, description) = heading(&text);
            prop_assert!(!(name + &description).contains(char::is_control));
        }
    }
}
