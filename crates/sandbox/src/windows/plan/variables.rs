//! The command's environment.

use std::ffi::OsString;

use pinfold_policy::{Network, Policy};

use super::WindowsPlan;

impl WindowsPlan {
    /// The policy's variables, and then those that replace them.
    pub(in crate::windows) fn variables(
        &self,
        policy: &Policy,
        private_tmp: Option<OsString>,
        agent_relay: Option<&str>,
    ) -> Vec<(OsString, OsString)> {
        let value = |wanted| {
            let mut all = policy.variables().iter();
            all.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value.clone())
        };
        let mut variables = policy.variables().to_vec();
        // Programs try `TMP` first, and the policy has opened only `TEMP`.
        if let Some(folder) = private_tmp.or_else(|| value("TEMP")) {
            variables.extend(["TEMP", "TMP", "TMPDIR"].map(|name| (name.into(), folder.clone())));
        }
        variables.extend(agent_relay.map(|pipe| ("SSH_AUTH_SOCK".into(), pipe.into())));
        let git_settings = [
            // Git refuses another account's repository, for fear of what the walls already contain.
            self.token.logon.is_some().then_some(("safe.directory", "*")),
            // The system's own TLS gives a restricted token no credentials handle.
            (*policy.network() != Network::Off).then_some(("http.sslBackend", "openssl")),
        ];
        let count = value("GIT_CONFIG_COUNT").and_then(|count| count.to_str()?.parse().ok());
        let mut count = u32::from(count.unwrap_or(0_u16));
        for (key, setting) in git_settings.into_iter().flatten() {
            variables.push((format!("GIT_CONFIG_KEY_{count}").into(), key.into()));
            variables.push((format!("GIT_CONFIG_VALUE_{count}").into(), setting.into()));
            count += 1;
        }
        variables.push(("GIT_CONFIG_COUNT".into(), count.to_string().into()));
        variables
    }
}
