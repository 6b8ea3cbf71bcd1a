//! The diagnosis for programs.

use pinfold_policy::Platform;
use pinfold_sandbox::{Backend, Capability, Choice, Diagnosis, Refusal, Support};
use serde_json::{Value, json};

use super::{Subject, wsl_version};

pub(super) fn describe(subject: &Subject, diagnosis: &Diagnosis) -> String {
    let backend = |(backend, trial): &(Backend, Result<(), Refusal>)| {
        json!({
            "name": backend,
            "works": trial.is_ok(),
            "refusal": trial.as_ref().err().or(diagnosis.refusal(*backend)).map(refusal),
            "capabilities": Capability::ALL.iter().map(|it| capability(it, *backend, diagnosis)).collect::<Value>(),
            "fixed_limits": backend.fixed_limits(),
        })
    };
    let document = json!({
        "version": env!("CARGO_PKG_VERSION"),
        "platform": Platform::NATIVE.to_string().to_lowercase(),
        "landlock": diagnosis.landlock,
        "wsl": wsl_version(diagnosis),
        "config": { "profile": subject.profile, "error": subject.error, "warnings": subject.warnings },
        "sandbox": choice(&diagnosis.for_a_command),
        "agent": choice(&diagnosis.for_a_thread),
        "backends": diagnosis.backends.iter().map(backend).collect::<Value>(),
        "supervisor": diagnosis.supervisor.as_ref().map(trial),
        "memory_limit": diagnosis.memory_limit.as_ref().map(trial),
        "process_limit": diagnosis.process_limit.as_ref().map(trial),
        "gpu_nodes": diagnosis.gpu_nodes.iter().map(|node| node.to_string_lossy()).collect::<Value>(),
    });
    crate::report::json_line(&document)
}

fn refusal(refusal: &Refusal) -> Value {
    json!({ "condition": refusal.condition, "fix": refusal.way_out })
}

fn choice(choice: &Choice) -> Value {
    json!({ "backend": choice.as_ref().ok(), "refusal": choice.as_ref().err().map(refusal) })
}

fn trial(trial: &Result<(), Refusal>) -> Value {
    json!({ "works": trial.is_ok(), "refusal": trial.as_ref().err().map(refusal) })
}

fn capability(capability: &Capability, backend: Backend, diagnosis: &Diagnosis) -> Value {
    let (support, condition, evidence) = match capability.on(backend) {
        Support::Native(evidence) => ("native", None, Some(evidence)),
        Support::Conditional(condition, evidence) => {
            ("conditional", Some(condition), Some(evidence))
        }
        Support::NotProvided => ("not-provided", None, None),
    };
    json!({
        "name": capability.name,
        "support": support,
        "condition": condition,
        "evidence": evidence,
        "available": diagnosis.has(capability, backend),
    })
}
