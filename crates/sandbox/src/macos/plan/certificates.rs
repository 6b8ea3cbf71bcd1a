//! Lets Go programs check certificates while only some hosts are allowed.
//!
//! They ask the system's service, which stays closed because it fetches addresses that a
//! certificate names. From Go 1.27 on they take a file in its place.

use std::ffi::OsString;

use super::MacosPlan;

/// Homebrew's come first: they hold the keychain's too, and its programs use them anyway.
pub(in crate::macos) const BUNDLES: [&str; 3] = [
    "/opt/homebrew/etc/ca-certificates/cert.pem",
    "/usr/local/etc/ca-certificates/cert.pem",
    "/private/etc/ssl/cert.pem",
];

/// It is off in a program whose `go.mod` names an earlier release. The user's settings come after
/// it, and so win.
const GO_SETTING: &str = "x509sslcertoverrideplatform=1";

impl MacosPlan {
    /// What to add to `variables`, or replace in them.
    pub fn certificate_variables(
        &self,
        variables: &[(OsString, OsString)],
    ) -> Vec<(OsString, OsString)> {
        let value = |wanted| {
            let (_, value) = variables.iter().rfind(|(name, _)| name == wanted)?;
            Some(value).filter(|value| !value.is_empty())
        };
        let mut settings = OsString::from(GO_SETTING);
        settings.extend(value("GODEBUG").into_iter().flat_map(|own| [",".as_ref(), &**own]));
        let is_chosen = value("SSL_CERT_FILE").or(value("SSL_CERT_DIR")).is_some();
        let file = self.certificates.iter().filter(|_| !is_chosen);
        let file = file.map(|path| ("SSL_CERT_FILE".into(), path.to_string().into()));
        file.chain([("GODEBUG".into(), settings)]).collect()
    }
}
