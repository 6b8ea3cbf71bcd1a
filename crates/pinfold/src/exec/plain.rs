//! Output for people: progress on stderr, and the last message on stdout.

use std::collections::HashMap;
use std::io::{self, Write};

use clap::builder::styling::{AnsiColor, Style};
use pinfold_agent::{
    ChangeKind, CommandRun, CommandStatus, Detail, Event, FileChange, Item, ItemId, Outcome,
    PlanStep, StepStatus, ThreadInfo, ToolRun, ToolStatus,
};
use pinfold_config::printable_lines;

use super::Printer;

const NORMAL: Style = Style::new();
const QUIET: Style = Style::new().dimmed();
const ACTION: Style = AnsiColor::Cyan.on_default().bold();
const TROUBLE: Style = AnsiColor::Red.on_default();

/// A line that grows longer than this is shown in pieces.
const MAX_UNFINISHED_BYTES: usize = 4096;

pub struct Plain {
    color: bool,
    /// A message waits for the next event, which shows whether it is the last and goes to stdout.
    held_message: Option<String>,
    /// The commands that have not ended, with their lines.
    running: Vec<(ItemId, String)>,
    /// What each has printed of a line that it has not finished.
    unfinished: HashMap<ItemId, String>,
    /// The command whose lines are at the bottom of the screen.
    showing: Option<ItemId>,
}

impl Printer for Plain {
    fn print(&mut self, event: &Event) -> io::Result<()> {
        match event {
            Event::ThreadStarted(info) => self.say(QUIET, &heading(info)),
            Event::Retrying(retry) => self.say(TROUBLE, &retry.to_string()),
            Event::CommandOutput { item, text } => self.output(*item, text),
            Event::ItemStarted(item) | Event::ItemUpdated(item) => self.item(item),
            // These were shown when they began or changed.
            Event::ItemCompleted(Item { detail: Detail::Plan(_) | Detail::Compaction, .. }) => {}
            Event::ItemCompleted(item) => self.item(item),
            Event::TurnEnded { outcome, usage, .. } => {
                let answer = match outcome {
                    Outcome::Completed { answer } => answer.as_ref(),
                    Outcome::Interrupted | Outcome::Failed(_) => None,
                };
                self.held_message.take_if(|held| Some(&*held) == answer);
                self.release_message();
                if usage.input > 0 || usage.output > 0 {
                    let (input, cached, output) = (usage.input, usage.cache_read, usage.output);
                    self.say(QUIET, &format!("tokens: {input} in ({cached} cached), {output} out"));
                }
                if let Some(answer) = answer {
                    io::stdout().write_all((shown(answer) + "\n").as_bytes())?;
                }
            }
            _ => {}
        }
        Ok(())
    }
}

impl Plain {
    pub fn new(color: bool) -> Self {
        let (running, unfinished) = Default::default();
        Self { color, held_message: None, running, unfinished, showing: None }
    }

    fn item(&mut self, item: &Item) {
        match &item.detail {
            Detail::Message(text) => {
                self.release_message();
                self.held_message = Some(text.clone());
            }
            Detail::Reasoning(text) => self.say(QUIET, text),
            Detail::Command(run) => self.command(item.id, run),
            Detail::Patch(patch) => match &patch.result {
                Ok(changes) => changes.iter().for_each(|it| self.say(ACTION, &change(it))),
                Err(reason) => self.say(TROUBLE, &format!("patch failed: {reason}")),
            },
            Detail::ToolCall(ToolRun { server, tool, arguments, status }) => match status.error() {
                Some(why) => self
                    .say(TROUBLE, &format!("{server}.{tool}: {why:.2000}").replace('\n', "\n  ")),
                None if *status == ToolStatus::Running => {
                    self.say(ACTION, &format!("{server}.{tool} {:.500}", arguments.to_string()));
                }
                None => {}
            },
            Detail::WebSearch(query) => self.say(ACTION, &format!("searched the web: {query}")),
            Detail::Compaction => self.say(QUIET, "summarising the older part of the thread"),
            Detail::User { .. } => {}
            Detail::Plan(steps) => steps.iter().for_each(|step| self.say(NORMAL, &plan_step(step))),
            Detail::ImageViewed(path) => self.say(ACTION, &format!("viewed {path}")),
            Detail::BadCall { tool, reason } => self.say(TROUBLE, &format!("{tool}: {reason}")),
            Detail::Restored(report) => self.say(NORMAL, &report.to_string()),
        }
    }

    fn output(&mut self, id: ItemId, text: &str) {
        let mut text = self.unfinished.remove(&id).unwrap_or_default() + text;
        let end = text.rfind('\n').map_or(0, |at| at + 1);
        if (1..=MAX_UNFINISHED_BYTES).contains(&(text.len() - end)) {
            self.unfinished.insert(id, text.split_off(end));
        }
        if !text.is_empty() {
            self.under_command(id, QUIET, &text);
        }
    }

    fn command(&mut self, id: ItemId, run: &CommandRun) {
        if let Some(rest) = self.unfinished.remove(&id) {
            self.under_command(id, QUIET, &rest);
        }
        match &run.status {
            CommandStatus::Running if self.running.iter().any(|(known, _)| *known == id) => {
                return self.under_command(id, QUIET, "[still running]");
            }
            CommandStatus::Running => {
                self.running.push((id, run.line.clone()));
                return self.bring_up(id);
            }
            CommandStatus::Exited(0) => {}
            CommandStatus::Exited(code) => {
                self.under_command(id, TROUBLE, &format!("[exit {code}]"))
            }
            CommandStatus::Failed(why) => self.under_command(id, TROUBLE, &format!("[{why}]")),
        }
        run.denials.iter().for_each(|denial| self.say(TROUBLE, &denial.to_string()));
        self.running.retain(|(known, _)| *known != id);
    }

    /// Shows the command's line, unless the lines above are already its own.
    fn bring_up(&mut self, id: ItemId) {
        if self.showing != Some(id)
            && let Some((_, line)) = self.running.iter().find(|(known, _)| *known == id)
        {
            self.say(ACTION, &format!("$ {line}"));
            self.showing = Some(id);
        }
    }

    /// Indented, so that a command cannot pass its output off as pinfold's or another command's.
    fn under_command(&mut self, id: ItemId, style: Style, text: &str) {
        self.bring_up(id);
        self.write(style, &text.lines().flat_map(|line| ["  ", line, "\n"]).collect::<String>());
    }

    fn say(&mut self, style: Style, text: &str) {
        self.release_message();
        self.showing = None;
        self.write(style, text);
    }

    fn release_message(&mut self) {
        if let Some(message) = self.held_message.take() {
            self.say(NORMAL, &message);
        }
    }

    /// Progress is a courtesy, so the turn goes on if nobody reads it.
    fn write(&self, style: Style, text: &str) {
        let style = if self.color { style } else { NORMAL };
        _ = io::stderr().write_all(format!("{style}{}{style:#}\n", shown(text)).as_bytes());
    }
}

fn shown(text: &str) -> String {
    printable_lines(text.replace("\r\n", "\n").trim_end_matches('\n'))
}

fn heading(ThreadInfo { id, model, provider, profile, place, .. }: &ThreadInfo) -> String {
    let network = &place.network;
    let sandbox = match &place.backend {
        Some(backend) => format!("{profile} ({backend}), network {network}"),
        None if place.unenforced => format!("none ({profile} is not enforced)"),
        None => "none".to_owned(),
    };
    let folder = &place.workspace;
    format!("model: {model} ({provider})\nfolder: {folder}\nsandbox: {sandbox}\nthread: {id}")
}

fn change(FileChange { path, kind, moved_to }: &FileChange) -> String {
    match (kind, moved_to) {
        (_, Some(destination)) => format!("moved {path} to {destination}"),
        (ChangeKind::Add, None) => format!("added {path}"),
        (ChangeKind::Delete, None) => format!("deleted {path}"),
        (ChangeKind::Update, None) => format!("edited {path}"),
    }
}

fn plan_step(PlanStep { step, status }: &PlanStep) -> String {
    let mark = match status {
        StepStatus::Pending => ' ',
        StepStatus::InProgress => '>',
        StepStatus::Completed => 'x',
    };
    format!("[{mark}] {step}")
}
