//! What a proxy is made from.

use std::io;
use std::net::{IpAddr, SocketAddr};
use std::path::PathBuf;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use pinfold_policy::{Denial, Network, Policy, Site};
use subtle::ConstantTimeEq;

use crate::announce::{Npmrc, authority_files};
use crate::{Credential, Upstream};

pub type Pending<T> = Pin<Box<dyn Future<Output = T> + Send>>;

/// Hears of refused connections. It is called on the proxy's one thread, so it must not block.
pub trait Observer: Send + Sync {
    fn denied(&self, denial: Denial);

    /// Whether to let this one connection through all the same. It waits for the answer, and the
    /// future is dropped if the client gives up. A host that a deny rule names is never asked about.
    fn ask(&self, _denial: Denial) -> Pending<bool> {
        Box::pin(async { false })
    }
}

/// Finds a name's addresses.
pub trait Resolve: Send + Sync {
    fn resolve(&self, name: &str) -> Pending<io::Result<Vec<IpAddr>>>;
}

/// Where commands can listen on the host's loopback, tells the host's servers from theirs.
pub trait Vouch: Send + Sync {
    /// Whether a server listens on this address, and no command could answer in its place.
    fn is_the_hosts(&self, address: SocketAddr) -> bool;
}

struct SystemResolver;

impl Resolve for SystemResolver {
    fn resolve(&self, name: &str) -> Pending<io::Result<Vec<IpAddr>>> {
        let name = name.to_owned();
        Box::pin(async move {
            Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect())
        })
    }
}

pub struct Settings {
    pub rules: Network,
    pub credentials: Vec<Credential>,
    pub upstream: Upstream,
    pub resolver: Arc<dyn Resolve>,
    /// For a listener on a loopback that other users share.
    pub token: Option<Token>,
    pub observer: Option<Arc<dyn Observer>>,
    /// Is asked before each connection to a loopback port that gets a credential.
    pub voucher: Option<Arc<dyn Vouch>>,
    /// How long a client may take over a request's head, or a SOCKS or TLS handshake.
    pub patience: Duration,
    /// Files of certificate authorities that the user trusts besides the system's.
    pub authorities: Vec<PathBuf>,
    /// pinfold's own binary, which carries git's SSH.
    pub program: Option<PathBuf>,
    pub(crate) npmrc: Option<Npmrc>,
}

impl Settings {
    /// These rules and nothing else.
    pub fn new(rules: Network) -> Self {
        Self {
            rules,
            credentials: Vec::new(),
            upstream: Upstream::default(),
            resolver: Arc::new(SystemResolver),
            token: None,
            observer: None,
            voucher: None,
            patience: Duration::from_secs(10),
            authorities: Vec::new(),
            program: None,
            npmrc: None,
        }
    }

    /// The policy's hosts, with the credentials, `.npmrc` and upstream proxy of the site's user.
    pub fn for_policy(policy: &Policy, site: &Site) -> Result<Self, Error> {
        let granted = policy.grants().credentials.iter().map(|(name, host)| {
            let value = site.variable(name).and_then(|value| value.to_str());
            Credential::new(name, host, value.unwrap_or_default())
        });
        let mut settings = Self {
            credentials: granted.collect::<Result<_, _>>()?,
            upstream: Upstream::from_variables(|name| site.variable(name)?.to_str())?,
            authorities: authority_files(site),
            program: site.program.clone(),
            ..Self::new(policy.network().clone())
        };
        if let Some((npmrc, tokens)) = Npmrc::hidden_by(policy, site) {
            settings.credentials.extend(tokens);
            settings.authorities.extend(npmrc.authority_file.clone());
            settings.npmrc = Some(npmrc);
        }
        Ok(settings)
    }

    /// For rules that will never change. With no credential left, no certificate has to be made.
    pub fn drop_tokens_of_closed_registries(&mut self) {
        self.credentials.retain(|credential| credential.is_of_use_under(&self.rules));
    }
}

/// No error holds a credential's value.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    #[error("the credential {0} has no value; set that variable where pinfold runs")]
    NoValue(String),
    #[error("the credential {0} cannot be sent in a header; remove its line breaks")]
    UnfitValue(String),
    #[error("the credential {0} needs the one HOST[:PORT] that may receive it")]
    NoHost(String),
    #[error(
        "{0} does not name a proxy that pinfold can use; give it a URL that starts with http://, \
         https://, socks5:// or socks5h://, or unset it"
    )]
    Upstream(&'static str),
}

/// The password that a client must give. The announced URLs hold it.
#[derive(Clone)]
pub struct Token(String);

impl Token {
    pub(crate) const USER: &str = "pinfold";

    pub fn random() -> Self {
        Self(random_hex())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }

    pub(crate) fn is(&self, password: &[u8]) -> bool {
        self.0.as_bytes().ct_eq(password).into()
    }
}

pub(crate) fn random_hex() -> String {
    let mut bytes = [0; 16];
    crate::tls::provider()
        .secure_random
        .fill(&mut bytes)
        .expect("every supported system gives random bytes");
    hex::encode(bytes)
}
