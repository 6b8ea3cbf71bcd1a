//! Edits a draft in the user's own editor.

use std::error::Error;
use std::fs;
use std::path::Path;

use super::private_files;
use crate::desktop::{Programs, Surroundings};

/// The file lies in pinfold's home, where no sandboxed command can read or change it.
pub fn edit(
    text: &str,
    home: &Path,
    around: &Surroundings,
    programs: &Programs,
) -> Result<String, Box<dyn Error>> {
    let named = ["VISUAL", "EDITOR"].map(|name| around.get(name).trim());
    let fallback = if cfg!(windows) { "notepad" } else { "vi" };
    let editor = named.into_iter().find(|line| !line.is_empty()).unwrap_or(fallback);
    let words = match Path::new(editor).is_absolute() && Path::new(editor).is_file() {
        true => Some(vec![editor.to_owned()]),
        false if cfg!(windows) => shlex::split(&editor.replace('\\', r"\\")),
        false => shlex::split(editor),
    };
    let words = words.filter(|words| !words.is_empty());
    let words = words.ok_or_else(|| format!("cannot read the editor's command, `{editor}`"))?;

    let folder = home.join("drafts");
    private_files(&folder)?;
    let path = tempfile::Builder::new().prefix("prompt-").suffix(".md").tempfile_in(folder)?;
    let path = path.into_temp_path();
    fs::write(&path, text)?;
    let run = |program: &str| programs.chosen(program).args(&words[1..]).arg(&path).status();
    // On Windows, `code` and its like are batch files.
    let status = run(&words[0])
        .or_else(|cause| if cfg!(windows) { run(&format!("{}.cmd", words[0])) } else { Err(cause) })
        .map_err(|cause| format!("cannot start `{editor}`: {cause}. Set EDITOR"))?;
    if !status.success() {
        return Err(format!("`{editor}` ended with {status}").into());
    }
    let edited = String::from_utf8_lossy(&fs::read(&path)?).replace("\r\n", "\n");
    Ok(edited.trim_start_matches('\u{feff}').trim_end_matches('\n').to_owned())
}
