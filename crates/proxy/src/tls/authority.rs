//! A certificate authority whose key never leaves this process.

use std::collections::HashMap;
use std::io;
use std::sync::{Arc, Mutex};
use std::time::{Duration, SystemTime};

use pinfold_policy::Host;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa,
    KeyPair, KeyUsagePurpose,
};
use rustls::ServerConfig;
use rustls::pki_types::CertificateDer;

use crate::settings::random_hex;

const DAY: Duration = Duration::from_secs(24 * 60 * 60);

pub(super) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// Only hosts with a credential get an entry.
    servers: Mutex<HashMap<Host, Arc<ServerConfig>>>,
}

impl Authority {
    pub fn new() -> Result<Self, rcgen::Error> {
        // A name of its own, since one sandbox inside another trusts both authorities.
        let mut params = params(&format!("pinfold sandbox {}", random_hex()), Vec::new())?;
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        Ok(Self { issuer, servers: Mutex::default() })
    }

    pub fn certificate(&self) -> &CertificateDer<'static> {
        self.issuer.der()
    }

    pub fn server_for(&self, host: &Host) -> io::Result<Arc<ServerConfig>> {
        let mut servers = pinfold_process::lock(&self.servers);
        if let Some(config) = servers.get(host) {
            return Ok(Arc::clone(config));
        }
        let config = Arc::new(self.make_server(host).map_err(io::Error::other)?);
        servers.insert(host.clone(), Arc::clone(&config));
        Ok(config)
    }

    fn make_server(
        &self,
        host: &Host,
    ) -> Result<ServerConfig, Box<dyn std::error::Error + Send + Sync>> {
        // A client sends no name for an address, so any of loopback's may be the one it meant.
        let names = match host.is_localhost() {
            true => ["localhost", "127.0.0.1", "::1"].map(str::to_owned).to_vec(),
            false => vec![host.bare()],
        };
        let mut params = params("pinfold's proxy", names)?;
        // Python's strict checks want all of these.
        params.is_ca = IsCa::ExplicitNoCa;
        params.use_authority_key_identifier_extension = true;
        params.key_usages = vec![KeyUsagePurpose::DigitalSignature];
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        let key = KeyPair::generate()?;
        let certificate = params.signed_by(&key, &self.issuer)?;
        let mut config = ServerConfig::builder_with_provider(super::provider())
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate.into()], key.into())?;
        config.alpn_protocols = vec![b"http/1.1".to_vec(), b"http/1.0".to_vec()];
        Ok(config)
    }
}

fn params(title: &str, names: Vec<String>) -> Result<CertificateParams, rcgen::Error> {
    let mut params = CertificateParams::new(names)?;
    params.distinguished_name.push(DnType::CommonName, title);
    let now = rcgen::date_time_ymd(1970, 1, 1) + SystemTime::UNIX_EPOCH.elapsed().unwrap_or(DAY);
    // Apple's systems refuse a certificate that lasts much longer.
    (params.not_before, params.not_after) = (now - DAY, now + 365 * DAY);
    Ok(params)
}
