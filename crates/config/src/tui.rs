//! `[tui]` and `[history]`, and the one change that the terminal UI makes to the user's config.

use std::path::Path;

use crate::Error;
use crate::document::{Document, Value};
use crate::field::{Field, Table, set};
use crate::file::{self, Links};
use crate::load::FILE_NAME;
use crate::values::choice;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct TuiSettings {
    pub theme: ThemeChoice,
    pub notify_of_turns: bool,
    pub notify_of_approvals: bool,
    pub notification_method: NotifyMethod,
    pub notification_condition: NotifyCondition,
    /// Whether prompts are kept for later runs to recall.
    pub save_history: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ThemeChoice {
    Auto,
    Dark,
    Light,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotifyMethod {
    Auto,
    Osc9,
    Bel,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NotifyCondition {
    Unfocused,
    Always,
}

impl Default for TuiSettings {
    fn default() -> Self {
        Self {
            theme: ThemeChoice::Auto,
            notify_of_turns: true,
            notify_of_approvals: true,
            notification_method: NotifyMethod::Auto,
            notification_condition: NotifyCondition::Unfocused,
            save_history: true,
        }
    }
}

/// Codex CLI has dozens of other keys here. None restricts anything, so each only gets a warning.
pub(crate) fn read(tui: &mut TuiSettings, table: Field<'_>) -> Result<(), Error> {
    use NotifyCondition::{Always, Unfocused};
    use NotifyMethod::{Auto, Bel, Osc9};
    table.entries()?.try_for_each(|field| match field.name {
        "theme" => theme(tui, field),
        "notifications" => notifications(tui, field),
        "notification_method" => {
            let methods = [("auto", Auto), ("osc9", Osc9), ("bel", Bel)];
            set(&mut tui.notification_method, field.parse(|text| choice(text, &methods)))
        }
        "notification_condition" => {
            let conditions = [("unfocused", Unfocused), ("always", Always)];
            set(&mut tui.notification_condition, field.parse(|text| choice(text, &conditions)))
        }
        _ => field.ignore(),
    })
}

/// Any other name is one of Codex CLI's themes for code.
fn theme(tui: &mut TuiSettings, field: Field<'_>) -> Result<(), Error> {
    use ThemeChoice::{Auto, Dark, Light};
    match choice(field.text()?, &[("auto", Auto), ("dark", Dark), ("light", Light)]) {
        Ok(theme) => set(&mut tui.theme, Ok(theme)),
        Err(_) => field.ignore(),
    }
}

fn notifications(tui: &mut TuiSettings, field: Field<'_>) -> Result<(), Error> {
    (tui.notify_of_turns, tui.notify_of_approvals) = match field.value() {
        &Value::Flag(on) => (on, on),
        _ => {
            let kinds = field.list(|kind| Ok(kind.to_owned()))?;
            let has = |name| kinds.iter().any(|kind| kind == name);
            (has("agent-turn-complete"), has("approval-requested"))
        }
    };
    Ok(())
}

pub(crate) static HISTORY: Table<TuiSettings> = Table {
    keys: &[("persistence", |tui, field| {
        let modes = [("save-all", true), ("none", false)];
        set(&mut tui.save_history, field.parse(|text| choice(text, &modes)))
    })],
    ignored: &["max_bytes"],
};

/// Puts the provider and the model at the top of the user's config, unless it already names them.
pub fn remember_model(home: &Path, provider_id: &str, model: &str) -> Result<(), Error> {
    let path = home.join(FILE_NAME);
    // A link into the user's dotfiles stays a link.
    let path = path.canonicalize().unwrap_or(path);
    let bytes = file::read(&path, Links::Follow)?.unwrap_or_default();
    let document = Document::parse(&path, &bytes)?;
    let rest = str::from_utf8(&bytes).map_err(|cause| Error::at(path.display(), cause))?;
    let mut text = String::new();
    for (key, value) in [("model_provider", provider_id), ("model", model)] {
        if Field::root(&document).child(key).is_none() {
            text += &format!("{key} = {value:?}\n");
        }
    }
    text += rest.trim_start_matches('\u{feff}');
    Document::parse(&path, text.as_bytes())?;
    file::write_private(&path, &text)
}
