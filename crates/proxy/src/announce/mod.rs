//! Tells a command's tools about the proxy, in the variables and files that they read.

mod npmrc;
mod ssh;

use std::ffi::{OsStr, OsString};
use std::fs::{self, File};
use std::io::{self, Read, Write};
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use pinfold_policy::Site;

pub(crate) use self::npmrc::Npmrc;
pub use self::ssh::{CONNECT_ARGUMENT, connect_main};
use crate::Token;
use crate::credentials::Source;
use crate::gate::Gate;

/// `ALL_PROXY` gets the HTTP form too: with a SOCKS URL there, some clients refuse to start.
#[rustfmt::skip]
const PROXY_VARIABLES: &[&str] = &[
    "HTTP_PROXY", "http_proxy", "HTTPS_PROXY", "https_proxy", "ALL_PROXY", "all_proxy",
    // These outrank a proxy in the tool's own config file, which would be out of reach.
    "CARGO_HTTP_PROXY", "npm_config_proxy", "npm_config_https_proxy",
    // Yarn 2 and later read none of the usual ones.
    "YARN_HTTP_PROXY", "YARN_HTTPS_PROXY",
];
/// A server that listens everywhere gives `0.0.0.0` as its address.
const LOOPBACK: &str = "localhost,.localhost,127.0.0.1,0.0.0.0,::1";
/// Where `git -c` passes its settings on. The last one wins.
const GIT_SETTINGS: &str = "GIT_CONFIG_PARAMETERS";
/// Each names a file of certificate authorities.
#[rustfmt::skip]
const BUNDLE_VARIABLES: &[&str] = &[
    "SSL_CERT_FILE", "AWS_CA_BUNDLE", "CARGO_HTTP_CAINFO", "CURL_CA_BUNDLE", "DENO_CERT",
    "GIT_SSL_CAINFO", "NODE_EXTRA_CA_CERTS", "PIP_CERT", "REQUESTS_CA_BUNDLE",
];
const MAX_FILE_BYTES: u64 = 4 << 20;

/// Where the files for a command go.
pub struct Folder {
    pub path: PathBuf,
    /// Its path for the command, which may have mounts of its own.
    pub seen_as: PathBuf,
}

impl<P: AsRef<Path>> From<P> for Folder {
    fn from(path: P) -> Self {
        Self { path: path.as_ref().into(), seen_as: path.as_ref().into() }
    }
}

pub(crate) struct Announcer {
    pub program: Option<PathBuf>,
    pub npmrc: Option<Npmrc>,
}

impl Announcer {
    pub fn variables<P: Into<Folder>>(
        &self,
        gate: &Gate,
        address: SocketAddr,
        inherited: &[(OsString, OsString)],
        folder: impl FnOnce() -> io::Result<P>,
    ) -> io::Result<Vec<(OsString, OsString)>> {
        let mut variables = Variables(inherited.to_vec());
        let login = gate.token.as_ref().map(|token| format!("{}:{}@", Token::USER, token.as_str()));
        let url = format!("http://{}{address}", login.unwrap_or_default());
        variables.set_all(PROXY_VARIABLES, &url);
        // To git, a proxy in its config outranks those.
        let mut git_settings = variables.get(GIT_SETTINGS).unwrap_or_default().to_owned();
        let gap = if git_settings.is_empty() { "" } else { " " };
        git_settings.push(format!("{gap}'http.proxy={url}'"));
        variables.set_all(&[GIT_SETTINGS], git_settings);
        variables.set_all(&["NO_PROXY", "no_proxy", "npm_config_noproxy"], LOOPBACK);
        variables.set_all(&["NODE_USE_ENV_PROXY"], "1");
        let text = |name| variables.get(name).and_then(OsStr::to_str);
        let program = self.program.as_deref().and_then(Path::to_str);
        let ssh =
            program.and_then(|it| ssh::git_command(it, text("GIT_SSH_COMMAND"), text("GIT_SSH")));
        if let Some(command) = ssh {
            variables.set_all(&["GIT_SSH_COMMAND"], command);
        }
        for credential in &gate.credentials.0 {
            if let Source::Variable(name) = &credential.source {
                variables.0.retain(|(other, _)| !is_same_name(other, name));
                variables.0.push((name.into(), credential.stand_in().into()));
            }
        }
        if !gate.credentials.0.is_empty() || self.npmrc.is_some() {
            self.write_files(gate, &folder()?.into(), &mut variables)?;
        }
        Ok(variables.0)
    }

    fn write_files(
        &self,
        gate: &Gate,
        folder: &Folder,
        variables: &mut Variables,
    ) -> io::Result<()> {
        const BUNDLE: &str = "authorities.pem";
        const NPMRC: &str = "npmrc";
        let bundle = (!gate.credentials.0.is_empty()).then(|| folder.seen_as.join(BUNDLE));
        if let Some(bundle) = &bundle {
            write_once(&folder.path.join(BUNDLE), || gate.tls.bundle())?;
            variables.set_all(BUNDLE_VARIABLES, bundle);
        }
        if let Some(npmrc) = &self.npmrc {
            let text = || Ok(npmrc.text(bundle.as_deref(), |name| variables.get(name).is_some()));
            write_once(&folder.path.join(NPMRC), text)?;
            variables.set_all(&["NPM_CONFIG_USERCONFIG"], folder.seen_as.join(NPMRC));
        }
        Ok(())
    }
}

struct Variables(Vec<(OsString, OsString)>);

impl Variables {
    fn get(&self, name: &str) -> Option<&OsStr> {
        let found = self.0.iter().find(|(other, _)| is_same_name(other, name));
        found.map(|(_, value)| value.as_os_str()).filter(|value| !value.is_empty())
    }

    /// Other spellings of the names go, since npm and others would read those too.
    fn set_all(&mut self, names: &[&str], value: impl AsRef<OsStr>) {
        self.0.retain(|(other, _)| !names.iter().any(|name| other.eq_ignore_ascii_case(name)));
        for name in names {
            if self.get(name).is_none() {
                self.0.push((name.into(), value.as_ref().to_owned()));
            }
        }
    }
}

fn is_same_name(one: &OsStr, other: &str) -> bool {
    if cfg!(windows) { one.eq_ignore_ascii_case(other) } else { one == other }
}

/// The files of authorities that the user has named to any tool.
pub(crate) fn authority_files(site: &Site) -> Vec<PathBuf> {
    let named = BUNDLE_VARIABLES.iter().filter_map(|name| site.variable(name));
    let mut files: Vec<_> = named.map(PathBuf::from).collect();
    files.sort();
    files.dedup();
    files
}

/// Leaves alone whatever is there already, which a command may have made a link.
fn write_once(path: &Path, text: impl FnOnce() -> io::Result<String>) -> io::Result<()> {
    match File::create_new(path) {
        Err(error) if error.kind() == io::ErrorKind::AlreadyExists => Ok(()),
        file => file?.write_all(text()?.as_bytes()),
    }
}

/// The start of a regular file. Opening a FIFO would never return.
pub(crate) fn read_text(path: &Path) -> Option<String> {
    let length = fs::metadata(path).ok().filter(fs::Metadata::is_file)?.len().min(MAX_FILE_BYTES);
    let mut bytes = Vec::with_capacity(length as usize);
    File::open(path).ok()?.take(MAX_FILE_BYTES).read_to_end(&mut bytes).ok()?;
    Some(
        String::from_utf8(bytes).unwrap_or_else(|it| String::from_utf8_lossy(it.as_bytes()).into()),
    )
}
