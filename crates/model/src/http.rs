//! The HTTP client for anything that is sent a key: a provider, or an MCP server.

use std::net::IpAddr;
use std::time::Duration;

use reqwest::header::HeaderMap;
use reqwest::redirect;
use url::{Host, Url};

use crate::Error;
pub use crate::error::root_cause;

pub(crate) const CONNECT_TIMEOUT: Duration = Duration::from_secs(10);

/// A client for `url`'s host, which sends `headers` with each request.
pub fn client(url: &Url, headers: HeaderMap) -> Result<reqwest::Client, Error> {
    #[allow(deprecated, reason = "the other provider runs C code before `main`")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let mut builder = reqwest::Client::builder()
        .user_agent(concat!("pinfold/", env!("CARGO_PKG_VERSION")))
        .default_headers(headers)
        .connect_timeout(CONNECT_TIMEOUT)
        // A redirect would carry the conversation, and any key in a custom header, elsewhere.
        .redirect(redirect::Policy::none());
    if url.scheme() == "http" {
        // Reading the system's certificates takes longer than a whole turn.
        builder = builder.tls_certs_only([]);
    }
    if is_this_machine(url) {
        builder = builder.no_proxy();
    }
    builder.build().map_err(|error| {
        let cause = root_cause(&error);
        Error::new(format!(
            "cannot set up TLS: {cause}. Install the system's CA certificates, or name a file of \
             them in SSL_CERT_FILE"
        ))
    })
}

/// The URL without the parts that may hold a key.
pub fn public_name(url: &Url) -> String {
    url.origin().ascii_serialization() + url.path()
}

pub(crate) fn is_this_machine(url: &Url) -> bool {
    let address = match url.host() {
        Some(Host::Ipv4(address)) => IpAddr::from(address),
        Some(Host::Ipv6(address)) => address.to_canonical(),
        Some(Host::Domain(name)) => {
            return name.trim_end_matches('.').rsplit('.').next() == Some("localhost");
        }
        None => return false,
    };
    address.is_loopback() || address.is_unspecified()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_spelling_of_this_machine_is_known() {
        let is_local = |host| is_this_machine(&Url::parse(&format!("http://{host}/v1")).unwrap());
        let local = ["LOCALHOST.", "a.localhost", "127.1.2.3", "[::1]", "[::ffff:127.0.0.1]", "0"];
        assert!(local.into_iter().all(is_local));
        assert!(!["localhost.example.test", "notlocalhost", "192.0.2.1"].into_iter().any(is_local));
    }
}
