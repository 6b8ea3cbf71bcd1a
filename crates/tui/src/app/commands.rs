//! What Enter does with the draft: a prompt, a `!` line for the shell, or a slash command.

use std::sync::Arc;

use pinfold_agent::{Input, Job, McpState, Origin, Review};

use super::{App, Exit};
use crate::composer::Draft;
use crate::picker::{Picker, Typing};
use crate::text::counted;
use crate::view;

const INIT_PROMPT: &str = "Look through this repository and write an AGENTS.md for it, or improve \
    the one that it has. Keep it short, with only what a newcomer could not guess: how to build, \
    test and lint, where things are, and the conventions that the code follows. Check each \
    command before you write it down.";

pub struct Command {
    pub name: &'static str,
    pub summary: &'static str,
    needs: Needs,
    /// It is given the words after the name.
    run: fn(&mut App, &str),
}

#[derive(PartialEq, Eq)]
enum Needs {
    Nothing,
    Thread,
    IdleThread,
}

const fn command(
    name: &'static str,
    summary: &'static str,
    needs: Needs,
    run: fn(&mut App, &str),
) -> Command {
    Command { name, summary, needs, run }
}

pub static COMMANDS: &[Command] = &[
    command("/help", "List the commands and the keys", Needs::Nothing, |app, _| app.help()),
    command("/model", "Choose the model, or NAME [EFFORT]", Needs::Thread, App::choose_model),
    command(
        "/permissions",
        "Choose the sandbox, and when to ask",
        Needs::Thread,
        App::choose_permissions,
    ),
    command("/diff", "Show what the last turn changed", Needs::Thread, |app, _| app.diff()),
    command("/undo", "Take back the last turn's changes", Needs::Nothing, |app, _| {
        app.job("/undo", || Job::Undo)
    }),
    command("/redo", "Bring back what was undone", Needs::Nothing, |app, _| {
        app.job("/redo", || Job::Redo)
    }),
    command("/review", "Review the changes, or --base BRANCH", Needs::Nothing, App::review),
    command("/compact", "Summarise earlier turns to make room", Needs::Nothing, |app, _| {
        app.job("/compact", || Job::Compact)
    }),
    command("/new", "Start a new thread", Needs::IdleThread, |app, _| app.open(Origin::New)),
    command("/resume", "Go on with an earlier thread", Needs::IdleThread, App::resume),
    command("/fork", "Go on in a copy of this thread", Needs::IdleThread, |app, _| app.fork()),
    command("/status", "Show the sandbox and the tokens spent", Needs::Thread, |app, _| {
        app.status()
    }),
    command("/mcp", "List the MCP servers and their tools", Needs::Thread, |app, _| app.mcp()),
    command("/ps", "List running commands, and stop one", Needs::Thread, |app, _| app.processes()),
    command("/copy", "Copy the last reply", Needs::Thread, |app, _| app.copy()),
    command("/init", "Have the model write an AGENTS.md", Needs::Nothing, |app, _| {
        app.send_prompt(Input::from(INIT_PROMPT).into())
    }),
    command("/quit", "Leave pinfold", Needs::Nothing, |app, _| app.exit = Some(Exit::Quit)),
];

const KEYS: &[(&str, &str)] = &[
    ("enter", "Send, or steer the turn that is running"),
    ("ctrl+j", "New line; so do shift+enter and alt+enter"),
    ("esc", "Interrupt the turn"),
    ("@", "Search for a file"),
    ("!", "Run the line in the sandbox's shell"),
    ("↑ ↓ ctrl+r", "Recall or search earlier prompts"),
    ("ctrl+g", "Write in $EDITOR"),
    ("ctrl+v alt+v", "Paste an image"),
    ("ctrl+o", "Unfold the last command's output"),
    ("ctrl+c", "Interrupt, clear the draft, or quit"),
    ("ctrl+d", "Quit, when the draft is empty"),
];

impl App {
    pub(super) fn submit(&mut self) {
        let Input { text, images } = self.composer.draft.input();
        let (name, words) = text.split_once(char::is_whitespace).unwrap_or((&text, ""));
        let name = if name == "/exit" { "/quit" } else { name };
        // A path such as `/etc/hosts` begins a prompt.
        let is_command = name
            .strip_prefix('/')
            .is_some_and(|rest| rest.bytes().all(|b| b.is_ascii_alphabetic()));
        self.questions.last_written = None;

        if let Some(line) = text.strip_prefix('!').map(|line| line.trim().to_owned()) {
            if !line.is_empty() {
                let written = self.composer.take();
                self.send_job(written, move || Job::Command(line.clone()));
            }
        } else if is_command {
            self.hint =
                match COMMANDS.iter().find(|command| command.name.eq_ignore_ascii_case(name)) {
                    None => Some("No such command. To send it as text, begin with a space"),
                    Some(command) if command.needs != Needs::Nothing && self.opening => {
                        Some("The thread is still starting")
                    }
                    Some(command) if command.needs == Needs::IdleThread && self.is_busy() => {
                        Some("A turn is running. Wait for it, or press esc")
                    }
                    Some(command) => {
                        self.composer.take();
                        return (command.run)(self, words.trim());
                    }
                };
        } else if !text.trim().is_empty() || !images.is_empty() {
            let prompt = self.composer.take();
            self.send_prompt(prompt);
        }
    }

    fn job(&mut self, written: &str, job: impl Fn() -> Job + 'static) {
        self.send_job(Draft::from(Input::from(written)), job);
    }

    fn help(&self) {
        let commands: Vec<_> =
            COMMANDS.iter().map(|command| (command.name, command.summary)).collect();
        self.print(move |look| view::facts("Commands", &commands, look));
        self.print(|look| view::facts("Keys", KEYS, look));
    }

    fn diff(&mut self) {
        self.query(
            |thread| async move { thread.diff().await },
            |app, diff| match diff {
                Ok(Some(diff)) => app.print(move |look| view::diff::of_turn(&diff, look)),
                Ok(None) => app.say(view::remark, "No turn has changed anything here."),
                Err(why) => app.complain(why),
            },
        );
    }

    fn review(&mut self, words: &str) {
        let review = match Review::from_words(words) {
            Ok(review) => review,
            Err(usage) => return self.complain(usage),
        };
        self.job(format!("/review {words}").trim(), move || Job::Review(review.clone()));
    }

    fn resume(&mut self, words: &str) {
        match words {
            "" | "--all" => self.pick_thread(false, !words.is_empty()),
            id => self.open(Origin::Resume(id.to_owned())),
        }
    }

    fn fork(&mut self) {
        match self.session.as_ref().filter(|session| session.has_turns) {
            Some(session) => self.open(Origin::Fork(session.info.id.clone())),
            None => self.say(view::remark, "This thread has nothing to copy yet."),
        }
    }

    fn status(&self) {
        if let Some(session) = &self.session {
            let (info, usage) = (session.info.clone(), session.context);
            self.print(move |look| view::status::report(&info, usage, look));
        }
    }

    fn mcp(&self) {
        let servers = self.session.iter().flat_map(|session| session.thread.mcp_servers());
        let describe = |server: pinfold_agent::McpStatus| {
            let tools: Vec<_> = server.tools.iter().map(|tool| tool.name.as_str()).collect();
            let state = match server.state {
                McpState::Disabled => "disabled".to_owned(),
                McpState::Starting => "starting".to_owned(),
                McpState::Ready => {
                    format!("{}\n{}", counted(tools.len(), "tool"), tools.join(", "))
                }
                McpState::Failed(why) => format!("failed: {why}"),
            };
            (server.name, state)
        };
        match servers.map(describe).collect::<Vec<_>>() {
            none if none.is_empty() => {
                self.say(view::remark, "No MCP server is set up. `pinfold mcp add` adds one.")
            }
            servers => self.print(move |look| view::facts("MCP servers", &servers, look)),
        }
    }

    fn processes(&mut self) {
        let ask =
            |thread: Arc<pinfold_agent::Thread>| async move { thread.background_commands().await };
        self.query(ask, |app, running| {
            let running = match running {
                Ok(running) if !running.is_empty() => running,
                Ok(_) => return app.say(view::remark, "No command is running."),
                Err(why) => return app.complain(why),
            };
            let each = running.iter().map(|command| {
                (
                    format!("Stop {}", command.line.replace('\n', " ")),
                    view::status::duration(command.age),
                )
            });
            let options =
                [("Leave them running".to_owned(), String::new())].into_iter().chain(each);
            app.pick(
                Picker::new("Running commands", Typing::Elsewhere, options),
                move |app, picked| {
                    let Some(index) = picked.and_then(|picked| picked.index?.checked_sub(1)) else {
                        return;
                    };
                    let session = running[index].session;
                    app.query(
                        |thread| async move { thread.stop_command(session).await },
                        |app, stopped| stopped.unwrap_or_else(|why| app.complain(why)),
                    );
                },
            );
        });
    }
}
