//! TLS to a host that receives a credential. Nothing here is made until it is needed.

mod authority;
mod bundle;

use std::io;
use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use pinfold_policy::Host;
use rustls::ClientConfig;
use rustls::crypto::CryptoProvider;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, ServerName};
use rustls_platform_verifier::Verifier;
use tokio_rustls::{TlsAcceptor, TlsConnector};

use self::authority::Authority;
use crate::stream::Stream;

pub(crate) struct Tls {
    /// Files of the authorities that the user trusts besides the system's.
    trusted: Vec<PathBuf>,
    authority: OnceLock<Result<Authority, rcgen::Error>>,
    client: OnceLock<Result<Arc<ClientConfig>, rustls::Error>>,
}

impl Tls {
    pub fn new(trusted: Vec<PathBuf>) -> Self {
        Self { trusted, authority: OnceLock::new(), client: OnceLock::new() }
    }

    /// Every authority that the command should trust, in PEM: the proxy's, the user's and the
    /// system's. Most clients take such a file in place of their own.
    pub fn bundle(&self) -> io::Result<String> {
        let mut all = bundle::pem(self.authority()?.certificate());
        bundle::add_files(&mut all, &self.trusted);
        bundle::add_system(&mut all, &self.trusted);
        Ok(all)
    }

    /// Answers a client as `host`.
    pub async fn accept(&self, host: &Host, client: Stream) -> io::Result<Stream> {
        let config = self.authority()?.server_for(host)?;
        Ok(Box::new(TlsAcceptor::from(config).accept(client).await?))
    }

    /// Fails unless the server proves that it is `host`.
    pub async fn connect(&self, host: &Host, server: Stream) -> io::Result<Stream> {
        let config = self.client.get_or_init(|| self.make_client()).clone();
        let connector = TlsConnector::from(config.map_err(io::Error::other)?);
        let name = ServerName::try_from(host.bare()).map_err(io::Error::other)?;
        match connector.connect(name, server).await {
            Ok(stream) => Ok(Box::new(stream)),
            Err(cause) if is_about_certificate(&cause) => Err(io::Error::other(format!(
                "{cause}. If it has a private authority, name that in SSL_CERT_FILE for pinfold"
            ))),
            Err(cause) => Err(cause),
        }
    }

    fn authority(&self) -> io::Result<&Authority> {
        let authority = self.authority.get_or_init(Authority::new).as_ref();
        authority.map_err(|cause| io::Error::other(format!("cannot make a certificate: {cause}")))
    }

    fn make_client(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        let provider = provider();
        let mut trusted = String::new();
        bundle::add_files(&mut trusted, &self.trusted);
        let roots = CertificateDer::pem_slice_iter(trusted.as_bytes()).flatten();
        let verifier = Verifier::new_with_extra_roots(roots, Arc::clone(&provider))?;
        let builder = ClientConfig::builder_with_provider(provider);
        let builder = builder.with_safe_default_protocol_versions()?.dangerous();
        Ok(Arc::new(
            builder.with_custom_certificate_verifier(Arc::new(verifier)).with_no_client_auth(),
        ))
    }
}

#[expect(deprecated, reason = "aws-lc-rs, which it recommends, runs code before `main`")]
pub(crate) fn provider() -> Arc<CryptoProvider> {
    Arc::new(rustls::crypto::ring::default_provider())
}

fn is_about_certificate(error: &io::Error) -> bool {
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(rustls::Error::InvalidCertificate(_)))
}
