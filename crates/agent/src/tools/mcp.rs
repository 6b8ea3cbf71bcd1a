//! The tools of MCP servers, and who may call them.

use std::collections::HashSet;
use std::sync::{Arc, Mutex, MutexGuard};

use pinfold_config::{ApprovalPolicy, McpApproval, Settings};
use pinfold_executor::{Error, Result};
use pinfold_mcp::{Host, Servers, Status, Tool};
use pinfold_model::ToolCall;
use pinfold_policy::BuiltIn;
use serde_json::Value;
use tokio::sync::mpsc::Receiver;

use super::{Answer, Tools, command};
use crate::link::Link;
use crate::{
    Choice, Decision, Detail, Event, Item, ItemId, Question, Setup, Subject, Thread, ToolOutput,
    ToolRun, ToolStatus,
};

/// A thread's servers, and what the model and the user have been shown of them.
#[derive(Default)]
pub(crate) struct Mcp {
    /// `None` if none is configured.
    servers: Option<Arc<Servers>>,
    notices: Option<Receiver<String>>,
    /// The tools in the model's last request.
    offered: Vec<Arc<Tool>>,
    /// Leaves out the tools that may change something, as a review does.
    pub only_reads: bool,
    /// Whether full access with no approvals, if that is what holds, is a far project's choice and
    /// not the user's. The tools act here, so it waives nothing.
    waives_nothing: bool,
    /// The names of those that the user has allowed for the thread.
    allowed: Mutex<HashSet<String>>,
}

pub(super) struct Call {
    pub tool: Arc<Tool>,
    arguments: Value,
}

impl Mcp {
    /// Returns at once. Servers run on this machine, wherever commands do.
    pub fn start(setup: &Setup) -> Self {
        let settings = &setup.choices.settings;
        let mut all = settings.mcp.clone();
        all.servers.extend(setup.mcp_servers.clone());
        if all.servers.is_empty() {
            return Self::default();
        }
        let host = Host {
            folder: match setup.machine.is_far() {
                false => settings.workspace.clone(),
                true => ".".into(),
            },
            key_variables: settings.profile.environment.provider_keys.clone(),
            backend: settings.backend.clone(),
            windows: settings.windows,
        };
        let (servers, notices) = Servers::start(all, &host);
        let servers = Some(Arc::new(servers));
        let mut mcp = Self { servers, notices: Some(notices), ..Self::default() };
        if setup.machine.is_far() {
            mcp.waive_only_by(settings);
        }
        mcp
    }

    /// Takes the user's settings, as they are before a far project joins them.
    pub fn waive_only_by(&mut self, own: &Settings) {
        self.waives_nothing = own.approval_policy != ApprovalPolicy::Never
            || own.profile.base != Some(BuiltIn::DangerFullAccess);
    }

    pub fn servers(&self) -> Option<Arc<Servers>> {
        self.servers.clone()
    }

    pub fn report_to(&mut self, link: &Arc<Link>) {
        let (Some(mut notices), link) = (self.notices.take(), Arc::clone(link)) else { return };
        tokio::spawn(async move {
            while let Some(notice) = notices.recv().await {
                link.emit(Event::Notice(notice)).await;
            }
        });
    }

    /// Gives the servers that are starting their moment, and takes the tools that there are.
    pub async fn prepare(&mut self, link: &Link) -> std::result::Result<(), String> {
        let Some(servers) = &self.servers else { return Ok(()) };
        tokio::select! {
            settled = servers.settle() => settled?,
            () = link.interrupted() => {}
        }
        self.refresh();
        Ok(())
    }

    /// Says whether tools have come or gone.
    pub fn refresh(&mut self) -> bool {
        let mut tools = self.servers.as_deref().map(Servers::tools).unwrap_or_default();
        tools.retain(|tool| tool.read_only || !self.only_reads);
        std::mem::replace(&mut self.offered, tools) != self.offered
    }

    pub fn offered(&self) -> impl Iterator<Item = pinfold_model::Tool> {
        self.offered.iter().map(|tool| pinfold_model::Tool {
            name: tool.name.clone(),
            description: tool.description.clone(),
            parameters: tool.parameters.clone(),
            freeform: false,
        })
    }

    pub fn forget_approvals(&self) {
        self.allowed().clear();
    }

    pub async fn close(&self) {
        if let Some(servers) = &self.servers {
            servers.close().await;
        }
    }

    /// `None` if the call is not meant for a server.
    pub(super) fn parse(&self, call: &ToolCall) -> Option<Result<Call>> {
        let name = Some(&call.name).filter(|name| name.starts_with("mcp__"))?;
        let Some(tool) = self.offered.iter().find(|tool| tool.name == *name) else {
            let problem = format!("no MCP server offers a tool named {name:.64} at present");
            return Some(Err(Error::Failed(problem)));
        };
        let call = tool.arguments(&call.input).map(|it| Call { tool: tool.clone(), arguments: it });
        Some(call.map_err(|error| {
            Error::Failed(format!("the arguments are not a valid JSON object: {error}"))
        }))
    }

    fn allowed(&self) -> MutexGuard<'_, HashSet<String>> {
        pinfold_process::lock(&self.allowed)
    }
}

impl Thread {
    /// Each configured server, with its state and tools.
    pub fn mcp_servers(&self) -> Vec<Status> {
        self.servers.as_deref().map(Servers::statuses).unwrap_or_default()
    }
}

impl Tools {
    pub(super) async fn call_server(&self, call: &Call) -> Result<Answer> {
        let id = self.link.new_id();
        let item = |status| {
            let (server, tool) = (call.tool.server.clone(), call.tool.own_name.clone());
            let run = ToolRun { server, tool, arguments: call.arguments.clone(), status };
            Item { id, detail: Detail::ToolCall(run) }
        };
        self.link.emit(Event::ItemStarted(item(ToolStatus::Running))).await;
        let (status, answer) = match self.approve_and_call(id, call).await {
            Ok(pinfold_mcp::Output { text, image, is_error, content, structured }) => {
                let said = if is_error { format!("Error: {text}") } else { text.clone() };
                let output = ToolOutput { text, is_error, content, structured };
                (ToolStatus::Returned(output), Ok(Answer { text: said, image }))
            }
            Err(why) => (ToolStatus::Failed(why.clone()), Err(Error::Failed(why))),
        };
        self.link.emit(Event::ItemCompleted(item(status))).await;
        answer
    }

    async fn approve_and_call(
        &self,
        item: ItemId,
        call: &Call,
    ) -> std::result::Result<pinfold_mcp::Output, String> {
        let Call { tool, arguments } = call;
        let asks_nobody = self.approval_policy == ApprovalPolicy::Never;
        // Any command could then do what the tool does.
        let is_waived = tool.approval == McpApproval::Auto
            && asks_nobody
            && !self.mcp.waives_nothing
            && self.workspace.place().has_full_access();
        if tool.needs_approval && !is_waived && !self.mcp.allowed().contains(&tool.name) {
            if asks_nobody {
                return Err(nobody_to_ask(tool));
            }
            match self.link.ask(question(item, call)).await {
                Decision::Once => {}
                Decision::ForThread => _ = self.mcp.allowed().insert(tool.name.clone()),
                _ => return Err("the user did not allow this call, so it was not made".to_owned()),
            }
        }
        let servers = self.mcp.servers.as_ref().ok_or("the thread has no MCP servers")?;
        let max_bytes = command::output_bytes(tool.output_token_limit.map(f64::from));
        servers.call(tool, arguments.clone(), max_bytes, self.link.interrupted()).await
    }
}

fn question(item: ItemId, Call { tool, arguments }: &Call) -> Question {
    let Tool { server, own_name: name, .. } = &**tool;
    let reason = match tool.approval == McpApproval::Always {
        true => "The config asks before each call of this tool.",
        false => "Its server does not mark this tool as read-only.",
    };
    let choice = |decision, label| Choice { decision, label };
    Question {
        item: Some(item),
        subject: Subject::Tool {
            server: server.clone(),
            tool: name.clone(),
            arguments: arguments.clone(),
        },
        reason: Some(reason.to_owned()),
        denials: Vec::new(),
        warning: None,
        choices: vec![
            choice(Decision::Once, "Allow this call".to_owned()),
            choice(Decision::ForThread, format!("Allow every call of {name} for this thread")),
        ],
    }
}

fn nobody_to_ask(tool: &Tool) -> String {
    let key = |name: &str| match name.chars().all(|c| c.is_ascii_alphanumeric() || "_-".contains(c))
    {
        true => name.to_owned(),
        false => Value::from(name).to_string(),
    };
    let (server, name) = (key(&tool.server), key(&tool.own_name));
    format!(
        "the call was not made: this tool needs the user's approval, and approvals are off. To \
         allow it, the user can set `mcp_servers.{server}.tools.{name}.approval_mode = \"approve\"`, \
         or `mcp_servers.{server}.default_tools_approval_mode` for all of its tools"
    )
}
