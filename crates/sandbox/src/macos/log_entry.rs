//! Reads the kernel's entries in the system log.

use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Access, Denial, Policy};
use serde::Deserialize;

const RESOLVER: &str = "/private/var/run/mDNSResponder";
const SYSLOG: &str = "/private/var/run/syslog";

/// A line of `log stream --style ndjson`.
#[derive(Deserialize)]
pub(super) struct Entry {
    /// `Sandbox: NAME(PID) deny(1) OPERATION TARGET`, and the rule's message on a line of its own.
    #[serde(rename = "eventMessage")]
    text: String,
}

impl Entry {
    pub fn parse(line: &[u8]) -> Option<Self> {
        serde_json::from_slice(line).ok()
    }

    /// The message of the rule that denied.
    pub fn tag(&self) -> Option<&str> {
        Some(self.text.trim_end().rsplit_once('\n')?.1)
    }

    /// Nothing for the services and system facts that most programs ask for and do without.
    pub fn denial(&self, policy: &Policy) -> Option<Denial> {
        let (event, _) = self.text.trim_end().rsplit_once('\n')?;
        let (_, attempt) = event.split_once(") deny(")?.1.split_once(") ")?;
        let (operation, target) = attempt.split_once(' ')?;
        let path = PathUri::from_spelling(Convention::Posix, target).ok();
        match (operation, path) {
            ("network-outbound", None) => {
                Some(policy.denial_of_connection(target.trim_start_matches("remote:")))
            }
            ("network-bind" | "network-inbound", None) => Some(Denial {
                grant: "--allow-local-binding".to_owned(),
                ..Denial::of_address(target.trim_start_matches("local:"))
            }),
            (_, None) => None,
            _ if target == SYSLOG => None,
            ("network-outbound", _) if target == RESOLVER => {
                Some(policy.denial_of_connection(target))
            }
            ("network-outbound" | "network-bind", Some(path)) => Some(Denial::of_socket(&path)),
            ("file-write-create" | "file-write-unlink", Some(path)) => policy.denial_of_name(&path),
            (_, Some(path)) if operation.starts_with("file-write") || operation == "file-link" => {
                policy.denial(&path, Access::Write)
            }
            (_, Some(path)) => policy.denial(&path, Access::Read),
        }
    }
}

#[cfg(test)]
mod tests {
    use pinfold_policy::{Found, Origin, Rule};
    use proptest::prelude::*;

    use super::*;

    fn read(attempt: &str) -> Option<Denial> {
        let path = |text| PathUri::from_spelling(Convention::Posix, text).unwrap();
        let found = Found::Missing { nearest_existing: path("/h") };
        let hidden = Rule { access: Access::Deny, origin: Origin::Credentials, found };
        let policy = Policy::from_rules(path("/h/w"), Access::Read, [(path("/h/.ssh"), hidden)]);
        let text = format!("Sandbox: Helper (GPU)(81) deny(1) {attempt}\nours");
        let line = serde_json::json!({"processID": 0, "eventMessage": text}).to_string();
        let entry = Entry::parse(line.as_bytes()).unwrap();
        assert_eq!(entry.tag(), Some("ours"));
        entry.denial(&policy)
    }

    #[test]
    fn entries_become_denials_with_their_grants() {
        for (attempt, grant) in [
            ("file-read-data /h/.ssh/my key", Some("--read '/h/.ssh/my key'")),
            ("file-write-create /h/notes/x", Some("--write /h/notes")),
            ("file-write-mode /h/f", Some("--write /h/f")),
            ("network-outbound remote:*:443", Some("--allow-network")),
            ("network-outbound /private/var/run/mDNSResponder", Some("--allow-network")),
            ("network-outbound /h/docker.sock", Some("--allow-unix-socket /h/docker.sock")),
            ("network-bind local:*:0", Some("--allow-local-binding")),
            ("network-outbound /private/var/run/syslog", None),
            ("mach-lookup com.apple.diagnosticd", None),
            ("file-read-data /h/readable", None),
            ("lsopen", None),
        ] {
            assert_eq!(read(attempt).map(|denial| denial.grant).as_deref(), grant, "{attempt}");
        }
        assert!(Entry::parse(b"Filtering the log data using \"x\"").is_none());
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn no_name_can_pass_for_another_entry(name in r"(\) deny\(1\) |\n|theirs|[ a-z]){0,9}x") {
            let target = format!("/h/.ssh/{name}");
            prop_assert_eq!(read(&format!("file-read-data {target}")).unwrap().target, target);
        }
    }
}
