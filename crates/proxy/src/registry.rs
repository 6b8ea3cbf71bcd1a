//! An npm registry, and the requests that installing from it takes.
//!
//! Its token is often a personal one, for a host that also serves the user's repositories.

use hyper::Method;
use percent_encoding::percent_decode_str;

use crate::gate::Target;
use crate::http::target_of;

const AUDITS: [&str; 2] = ["/-/npm/v1/security/advisories/bulk", "/-/npm/v1/security/audits/quick"];

pub(crate) struct Registry {
    pub place: Target,
    /// Without a final `/`.
    path: String,
}

impl Registry {
    /// Reads `//host[:port]/path/`, as it stands before a setting in `.npmrc`.
    pub fn parse(key: &str) -> Option<Self> {
        let key = key.strip_prefix("//")?;
        let (authority, path) = key.split_at(key.find('/').unwrap_or(key.len()));
        let authority = authority.parse().ok()?;
        // A token travels without TLS only to loopback.
        let plain = target_of(&authority, Some(80)).filter(|it| it.host.is_localhost());
        let place = plain.or_else(|| target_of(&authority, Some(443)))?;
        Some(Self { place, path: path.trim_end_matches('/').to_owned() })
    }

    pub fn installs(&self, method: &Method, path: &str) -> bool {
        let below = path.strip_prefix(&self.path).filter(|rest| rest.starts_with('/'));
        let is_needed = match *method {
            Method::GET | Method::HEAD => below.is_some() || is_tarball(path),
            Method::POST => below.is_some_and(|rest| AUDITS.iter().any(|it| rest.ends_with(it))),
            _ => false,
        };
        is_needed && means_what_it_says(path)
    }
}

/// `…/-/[@scope/]file.tgz`. GitLab and Azure keep these outside the registry's own path.
fn is_tarball(path: &str) -> bool {
    let mut segments = path.rsplit('/');
    segments.next().is_some_and(|file| file.ends_with(".tgz"))
        && segments.find(|segment| !segment.starts_with('@')) == Some("-")
}

/// Whether no server would take it for another path.
fn means_what_it_says(path: &str) -> bool {
    let decoded = percent_decode_str(path).decode_utf8_lossy();
    !decoded.contains(['\\', ';', '%', '?', '#']) && !decoded.contains("/..")
}
