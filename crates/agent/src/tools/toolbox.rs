//! The sandboxed tools without a model, for another agent to call.

use std::sync::Arc;

use pinfold_config::{ApprovalPolicy, Settings};
use pinfold_model::{Tool, ToolCall};
use tokio::sync::mpsc;
use tokio::task::spawn_blocking;

use super::{Tools, parse};
use crate::approval::Standing;
use crate::link::Link;
use crate::workspace::{Workspace, crashed};
use crate::{Machine, Reached, StartError, ThreadInfo, approval, prompt};

const OFFERED: [&str; 3] = ["exec_command", "write_stdin", "apply_patch"];

/// Dropping it ends every command, and blocks until then.
pub struct Toolbox(Tools);

impl Toolbox {
    /// Checks that the profile can be enforced. Nobody can be asked, whatever the settings say.
    pub async fn open(settings: Settings, machine: Machine) -> Result<Self, StartError> {
        let open = move || {
            let (Reached { executor, far_projects, notices }, settings) =
                machine.start(settings)?;
            let settings = Settings { approval_policy: ApprovalPolicy::Never, ..settings };
            let standing = Standing::load(&settings, far_projects.as_deref())?;
            // Instruction files are the other agent's business, and so are notices about them.
            let workspace = Workspace::open(executor, settings.profile.clone(), None, &mut vec![])?;
            Ok::<_, StartError>((settings, standing, workspace, notices))
        };
        let (settings, standing, workspace, mut notices) =
            spawn_blocking(open).await.map_err(crashed)??;
        notices.extend(approval::notice(&workspace.place()));
        let info = ThreadInfo {
            id: String::new(),
            model: String::new(),
            reasoning_effort: None,
            provider: String::new(),
            profile: settings.profile.name.clone(),
            approval_policy: settings.approval_policy,
            place: (*workspace.place()).clone(),
            notices,
        };
        // A result says all that the events would. With no reader, they would count as interrupted.
        let (events, mut unread) = mpsc::channel(1);
        tokio::spawn(async move { while unread.recv().await.is_some() {} });
        let link = Link::new(events, info, Default::default(), Default::default());
        Ok(Self(Tools::new(
            Arc::new(workspace),
            Arc::new(link),
            &settings,
            standing.only_objections(),
            false,
        )))
    }

    /// What the user should know, a sentence each.
    pub fn notices(&self) -> Vec<String> {
        self.0.link.info().notices
    }
}

impl pinfold_mcp::Toolbox for Toolbox {
    fn instructions(&self) -> String {
        prompt::this_machine(&self.0.workspace, &self.0.approvals)
    }

    fn tools(&self) -> Vec<Tool> {
        self.0.offered().into_iter().filter(|tool| OFFERED.contains(&tool.name.as_str())).collect()
    }

    /// Each call is a turn of its own, so that stopping it stops no other.
    async fn call(
        &self,
        name: &str,
        input: String,
        stop: impl Future<Output = ()>,
    ) -> Result<String, String> {
        let Self(tools) = self;
        tools.link.begin_turn(false).map_err(|busy| busy.to_string())?;
        let call = ToolCall { id: String::new(), name: name.to_owned(), input, freeform: false };
        let action = parse(&call);
        let mut answering = std::pin::pin!(tools.answer(&call, &action, false));
        let answer = tokio::select! {
            answer = &mut answering => answer,
            () = stop => {
                tools.link.interrupt();
                answering.await
            }
        };
        tools.link.become_idle();
        answer.map(|answer| answer.text).map_err(|error| error.to_string())
    }
}
