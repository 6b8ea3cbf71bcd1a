//! The model's tools. Each call gets a result, whatever happens to it.

mod attempts;
mod background;
mod command;
mod command_item;
mod files;
mod mcp;
mod offer;
mod plan;
mod skill;
mod toolbox;
mod wish;

use std::collections::HashMap;
use std::fmt::Display;
use std::sync::Arc;

use futures_util::future::join_all;
use pinfold_config::{ApprovalPolicy, Settings};
use pinfold_executor::{Error, SessionId};
use pinfold_model::{Image, ToolCall, ToolResult};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub(crate) use self::command::STILL_RUNNING;
pub(crate) use self::mcp::Mcp;
pub use self::toolbox::Toolbox;
use crate::Detail;
use crate::approval::{Approvals, Session, Standing};
use crate::link::Link;
use crate::workspace::Workspace;

const MAX_CALLS_AT_ONCE: usize = 8;

pub(crate) struct Tools {
    workspace: Arc<Workspace>,
    link: Arc<Link>,
    allow_login_shell: bool,
    approval_policy: ApprovalPolicy,
    live_output: bool,
    background: background::Background,
    /// What approvals know about the commands in `background`.
    sessions: tokio::sync::Mutex<HashMap<SessionId, Session>>,
    pub approvals: Arc<Approvals>,
    plan: plan::Current,
    pub snapshots: crate::undo::Snapshots,
    pub mcp: Mcp,
}

/// A call whose arguments have been understood.
enum Action {
    ExecCommand(command::Start),
    WriteStdin(command::Input),
    ApplyPatch(files::Patch),
    UpdatePlan(plan::Update),
    ViewImage(files::View),
    ReadSkill(skill::Read),
    Mcp(mcp::Call),
}

/// What a tool tells the model.
struct Answer {
    text: String,
    image: Option<Image>,
}

impl Answer {
    fn add_lines(&mut self, lines: &[impl Display]) {
        for line in lines {
            self.text += if self.text.ends_with('\n') { "" } else { "\n" };
            self.text += &line.to_string().replace('\n', r"\n");
        }
    }
}

impl From<String> for Answer {
    fn from(text: String) -> Self {
        Self { text, image: None }
    }
}

impl Tools {
    pub fn new(
        workspace: Arc<Workspace>,
        link: Arc<Link>,
        settings: &Settings,
        standing: Standing,
        live_output: bool,
    ) -> Self {
        let (background, plan, snapshots, mcp) = Default::default();
        let Settings { allow_login_shell, approval_policy, .. } = *settings;
        Self {
            approvals: Approvals::new(Arc::clone(&workspace), Arc::clone(&link), standing),
            sessions: Default::default(),
            workspace,
            link,
            allow_login_shell,
            approval_policy,
            live_output,
            background,
            plan,
            snapshots,
            mcp,
        }
    }

    /// Takes new settings, between turns.
    pub fn configure(&mut self, settings: &Settings) {
        self.allow_login_shell = settings.allow_login_shell;
        self.approval_policy = settings.approval_policy;
        self.approvals.set_policy(settings.approval_policy);
    }

    /// Carries out one reply's calls in order, with neighbours that only read side by side.
    ///
    /// Also returns the sandbox's refusal or the executor's loss: after that nothing more can run.
    pub async fn carry_out(
        &self,
        calls: &[ToolCall],
        record: impl Fn(&ToolResult),
    ) -> (Vec<ToolResult>, Option<String>) {
        let only_reads = |(_, action): &(_, Result<Action, _>)| {
            action.as_ref().is_ok_and(|action| match action {
                Action::ExecCommand(start) => start.only_reads(&self.workspace.place().shell),
                Action::ViewImage(_) | Action::ReadSkill(_) => true,
                Action::Mcp(call) => call.tool.read_only && !call.tool.needs_approval,
                Action::WriteStdin(_) | Action::ApplyPatch(_) | Action::UpdatePlan(_) => false,
            })
        };
        let parse =
            |call| self.mcp.parse(call).map_or_else(|| parse(call), |it| it.map(Action::Mcp));
        let parsed: Vec<_> = calls.iter().map(|call| (call, parse(call))).collect();
        let mut rest = &parsed[..];
        let (mut results, mut refusal) = (Vec::new(), None);
        while !rest.is_empty() {
            let readers = rest.iter().take(MAX_CALLS_AT_ONCE).take_while(|x| only_reads(x)).count();
            let group;
            (group, rest) = rest.split_at(readers.max(1));
            if readers == 0 && refusal.is_none() && self.may_change_files(&group[0].1) {
                self.snapshots.before_change(&self.workspace, &self.link).await;
            }
            let stopped = refusal.is_some() || self.link.is_interrupted();
            let mut answers = Vec::new();
            for (call, action) in group {
                answers.push(self.answer(call, action, stopped));
            }
            for ((call, _), answer) in group.iter().zip(join_all(answers).await) {
                let Answer { text, image } = answer.unwrap_or_else(|error| {
                    if let Error::Refused(reason) | Error::Lost(reason) = &error {
                        refusal = Some(reason.clone());
                    }
                    format!("Error: {}", pinfold_config::abridged(error)).into()
                });
                let (call_id, freeform) = (call.id.clone(), call.freeform);
                let result = ToolResult { call_id, freeform, text, image };
                record(&result);
                results.push(result);
            }
        }
        (results, refusal)
    }

    /// For a call that is not known only to read.
    fn may_change_files(&self, action: &Result<Action, Error>) -> bool {
        let place = self.workspace.place();
        let stays_read_only = place.backend.is_some()
            && place.writable_roots.is_empty()
            && self.approval_policy == ApprovalPolicy::Never
            && !matches!(action, Ok(Action::Mcp(_)));
        let is_idle = matches!(action, Err(_) | Ok(Action::UpdatePlan(_)));
        !(stays_read_only || is_idle || self.link.is_interrupted())
    }

    async fn answer(
        &self,
        call: &ToolCall,
        action: &Result<Action, Error>,
        stopped: bool,
    ) -> Result<Answer, Error> {
        let result = match action {
            _ if stopped => return Ok("Not run: the turn was stopped first.".to_owned().into()),
            Ok(Action::ExecCommand(start)) => match self.command(start) {
                // Commands and patches report their own failures, in their items.
                Ok(command) => return self.exec_command(command, start).await,
                Err(error) => Err(error),
            },
            Ok(Action::ApplyPatch(patch)) => return self.apply_patch(patch).await,
            Ok(Action::Mcp(call)) => return self.call_server(call).await,
            Ok(Action::WriteStdin(input)) => self.write_stdin(input).await,
            Ok(Action::UpdatePlan(update)) => Ok(self.update_plan(update).await),
            Ok(Action::ReadSkill(read)) => self.read_skill(read).await,
            Ok(Action::ViewImage(view)) => self.view_image(view).await,
            Err(error) => Err(error.clone()),
        };
        if let Err(error) = &result {
            let (tool, reason) = (call.name.clone(), error.to_string());
            self.link.complete(Detail::BadCall { tool, reason }).await;
        }
        result
    }
}

fn parse(call: &ToolCall) -> Result<Action, Error> {
    match call.name.as_str() {
        "exec_command" => arguments(call).map(Action::ExecCommand),
        "write_stdin" => arguments(call).map(Action::WriteStdin),
        // Models that learnt the freeform tool send the bare patch to the function too.
        "apply_patch" if call.freeform || call.input.starts_with("*** Begin Patch") => {
            Ok(Action::ApplyPatch(files::Patch { input: call.input.clone() }))
        }
        "apply_patch" => arguments(call).map(Action::ApplyPatch),
        "update_plan" => arguments(call).map(Action::UpdatePlan),
        "read_skill" => arguments(call).map(Action::ReadSkill),
        "view_image" => arguments(call).map(Action::ViewImage),
        name => Err(Error::Failed(format!(
            "there is no tool named {name:.64}. Use exec_command, write_stdin, apply_patch, \
             update_plan or view_image"
        ))),
    }
}

fn arguments<T: DeserializeOwned>(call: &ToolCall) -> Result<T, Error> {
    let wrong = |what| Error::Failed(format!("{what:.500}. Nothing was done; correct the call"));
    let mut fields: Map<String, Value> = serde_json::from_str(&call.input)
        .map_err(|error| wrong(format!("the arguments are not a valid JSON object: {error}")))?;
    // Models write null for an argument that they mean to leave out.
    fields.retain(|_, value| !value.is_null());
    // Some write every number as `1000.0`.
    for value in fields.values_mut() {
        if let Some(whole) = value.as_f64().filter(|it| f64::from(*it as u32) == *it) {
            *value = (whole as u32).into();
        }
    }
    serde_path_to_error::deserialize(Value::Object(fields))
        .map_err(|error| wrong(format!("bad arguments: {error}")))
}
