//! What is asked when the executor's machine is Windows.

use pinfold_agent::Decision;
use pinfold_config::ApprovalPolicy;
use serde_json::json;

use super::*;

#[tokio::test]
async fn a_git_write_is_offered_only_the_way_out_of_the_sandbox() {
    for (grant, can_be_given) in [("--allow-git", false), ("--allow-ssh-agent", true)] {
        let call =
            json!({ "cmd": "git", "sandbox_permissions": "require_escalated", "grants": [grant] });
        let ask =
            |setup: &mut Setup| setup.choices.settings.approval_policy = ApprovalPolicy::OnRequest;
        let steps = [Step::call("exec_command", call)];
        let mut fixture = Fixture::start_as(Recorder::default(), steps, ask).await;
        let question = loop {
            match fixture.events.recv().await.unwrap() {
                Event::ApprovalAsked { question, .. } => break question,
                event => assert!(!matches!(event, Event::TurnEnded { .. }), "nothing was asked"),
            }
        };
        let offers = |wanted| question.choices.iter().any(|choice| choice.decision == wanted);
        assert_eq!((offers(Decision::Once), offers(Decision::Unsandboxed)), (can_be_given, true));
    }
}
