//! The arguments with which a command asks for more than the sandbox gives.

use pinfold_config::parse_grant;
use pinfold_executor::{Error, Result};
use serde::Deserialize;
use serde_json::{Value, json};

use crate::approval::Wish;

const MAX_GRANTS: usize = 16;

/// Read even where they are not offered, since models are trained to send them.
#[derive(Default, Deserialize)]
#[serde(default)]
pub(super) struct Arguments {
    sandbox_permissions: String,
    justification: Option<String>,
    prefix_rule: Vec<String>,
    grants: Vec<String>,
}

impl Arguments {
    pub fn offered() -> [(&'static str, Value); 4] {
        let list =
            |about| json!({ "type": "array", "items": { "type": "string" }, "description": about });
        let grants = "Access to ask for: `--write FOLDER`, `--read PATH`, `--allow-host HOST[:PORT]`, \
                      `--allow-git`, `--allow-ssh-agent`, `--allow-unix-socket PATH`, `--publish \
                      PORT`, `--allow-gpu` or `--env NAME`.";
        let leave = json!({
            "type": "string", "enum": ["use_default", "require_escalated"],
            "description": "require_escalated asks to leave the sandbox: a last resort.",
        });
        [
            ("grants", list(grants)),
            ("sandbox_permissions", leave),
            (
                "justification",
                json!({ "type": "string", "description": "Why you ask, for the user." }),
            ),
            (
                "prefix_rule",
                list("With require_escalated: first words that could be allowed for good."),
            ),
        ]
    }

    pub fn wish(&self) -> Result<Wish> {
        let wrong =
            |what: String| Error::Failed(format!("{what}. Nothing was run; correct the call"));
        // Some models give a flag and its value as two items.
        let flags: Vec<_> = self.grants.chunk_by(|_, next| !next.starts_with("--")).collect();
        if flags.len() > MAX_GRANTS {
            return Err(wrong(format!("there are more than {MAX_GRANTS} grants")));
        }
        let grants = flags.into_iter().map(|words| parse_grant(&words.join(" ")).map_err(wrong));
        Ok(Wish {
            grants: grants.collect::<Result<_>>()?,
            to_leave: self.sandbox_permissions == "require_escalated",
            justification: self.justification.clone(),
            prefix: self.prefix_rule.clone(),
        })
    }
}
