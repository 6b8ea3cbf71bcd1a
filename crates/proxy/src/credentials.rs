//! Real values that the command knows only by their stand-ins.

use base64::prelude::{BASE64_STANDARD, Engine};
use hyper::ext::ReasonPhrase;
use hyper::header::{AUTHORIZATION, HOST, HeaderName, HeaderValue};
use hyper::{Method, Request, Response};
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};
use pinfold_policy::{HostPattern, Network};

use crate::Error;
use crate::gate::Target;
use crate::http::basic_login;
use crate::registry::Registry;
use crate::settings::random_hex;

/// What a URL's query escapes.
const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

/// It has no `Debug`, so that nothing can print it.
pub struct Credential {
    pub(crate) source: Source,
    stand_in: String,
    host: HostPattern,
    value: String,
}

pub(crate) enum Source {
    Variable(String),
    /// Nobody granted such a token, so it only serves to install.
    Npmrc(Registry),
}

impl Credential {
    /// The `value` of `variable`, for the one `HOST[:PORT]` that may receive it.
    pub fn new(variable: &str, host: &str, value: &str) -> Result<Self, Error> {
        let name = || variable.to_owned();
        let host = host.parse().ok().filter(|pattern: &HostPattern| pattern.host().is_some());
        let host = host.ok_or_else(|| Error::NoHost(name()))?;
        // A value that was read from a file often keeps its line's end.
        let value = match value.trim() {
            "" => return Err(Error::NoValue(name())),
            value if value.contains(char::is_control) => return Err(Error::UnfitValue(name())),
            value => value.to_owned(),
        };
        let stand_in = format!("pinfold-stand-in-{}", random_hex());
        Ok(Self { source: Source::Variable(name()), stand_in, host, value })
    }

    pub(crate) fn of_registry(registry: Registry, value: &str) -> Option<Self> {
        let credential = Self::new("", &registry.place.to_string(), value).ok()?;
        Some(Self { source: Source::Npmrc(registry), ..credential })
    }

    pub(crate) fn is_of_use_under(&self, rules: &Network) -> bool {
        let Source::Npmrc(Registry { place, .. }) = &self.source else { return true };
        rules.decide(&place.host, Some(place.port)).is_ok()
    }

    /// What the command is given.
    pub fn stand_in(&self) -> &str {
        &self.stand_in
    }

    fn is_for(&self, target: &Target) -> bool {
        self.host.covers(&target.host, Some(target.port))
    }

    fn serves<B>(&self, request: &Request<B>) -> bool {
        match &self.source {
            // The response to a `TRACE` is the request.
            Source::Variable(_) => request.method() != Method::TRACE,
            Source::Npmrc(registry) => registry.installs(request.method(), request.uri().path()),
        }
    }

    fn belongs_in(&self, header: &HeaderName) -> bool {
        match self.source {
            Source::Variable(_) => header != HOST,
            // A host may repeat any other in an error's text.
            Source::Npmrc(_) => header == AUTHORIZATION,
        }
    }
}

pub(crate) struct Credentials(pub Vec<Credential>);

impl Credentials {
    pub fn any_for(&self, target: &Target) -> bool {
        self.0.iter().any(|credential| credential.is_for(target))
    }

    /// Replaces the stand-ins of `target`'s credentials in the request's headers.
    pub fn put_in<B>(&self, target: &Target, request: &mut Request<B>) -> Swaps {
        let mut swaps = Swaps::default();
        for credential in self.0.iter().filter(|credential| credential.is_for(target)) {
            let (stand_in, real) = (credential.stand_in.as_bytes(), credential.value.as_bytes());
            // Whether or not it goes in now: a host can repeat what an earlier request held.
            swaps.add(real, stand_in);
            swaps.add(percent_encode(real, RESERVED).to_string().as_bytes(), stand_in);
            if !credential.serves(request) {
                continue;
            }
            let headers = request.headers_mut().iter_mut();
            for (name, value) in headers.filter(|(name, _)| credential.belongs_in(name)) {
                let login = basic_login(value).filter(|_| name == AUTHORIZATION);
                let real_login = login.as_ref().and_then(|login| replaced(login, stand_in, real));
                if let Some((login, real_login)) = login.zip(real_login) {
                    let [shown, sent] = [login, real_login].map(|it| BASE64_STANDARD.encode(it));
                    swaps.add(sent.trim_end_matches('=').as_bytes(), shown.as_bytes());
                    swaps.add(sent.as_bytes(), shown.as_bytes());
                    set(value, format!("Basic {sent}").into_bytes());
                } else if let Some(bytes) = replaced(value.as_bytes(), stand_in, real) {
                    set(value, bytes);
                }
            }
        }
        swaps
    }
}

/// Each form in which a host may repeat a credential, with what the command is shown instead.
#[derive(Default)]
pub(crate) struct Swaps(Vec<(Vec<u8>, Vec<u8>)>);

impl Swaps {
    /// A shorter value would turn up in dates and lengths by chance.
    const SHORTEST: usize = 8;

    fn add(&mut self, real: &[u8], shown: &[u8]) {
        if real.len() >= Self::SHORTEST {
            self.0.push((real.to_vec(), shown.to_vec()));
        }
    }

    /// Replaces the real values in the response's status line and headers.
    pub fn take_out<B>(&self, response: &mut Response<B>) {
        // Last first, so that a login with two credentials in it is undone step by step.
        for (real, shown) in self.0.iter().rev() {
            let holds_it = |bytes: &[u8]| find(bytes, real).is_some();
            if response.extensions().get().is_some_and(|it: &ReasonPhrase| holds_it(it.as_bytes()))
            {
                response.extensions_mut().remove::<ReasonPhrase>();
            }
            let headers = response.headers_mut();
            while let Some(name) = headers.keys().find(|name| holds_it(name.as_ref())).cloned() {
                headers.remove(name);
            }
            for value in headers.values_mut() {
                if let Some(bytes) = replaced(value.as_bytes(), real, shown) {
                    set(value, bytes);
                }
            }
        }
    }
}

fn set(header: &mut HeaderValue, bytes: Vec<u8>) {
    *header = HeaderValue::try_from(bytes).expect("no credential holds a control character");
    header.set_sensitive(true);
}

/// Ignores case, which a host may change in what it repeats.
fn find(bytes: &[u8], part: &[u8]) -> Option<usize> {
    bytes.windows(part.len()).position(|window| window.eq_ignore_ascii_case(part))
}

/// `bytes` with each `old` replaced, if there is one.
fn replaced(mut bytes: &[u8], old: &[u8], new: &[u8]) -> Option<Vec<u8>> {
    let mut result = None;
    while let Some(at) = find(bytes, old) {
        result.get_or_insert_with(Vec::new).extend([&bytes[..at], new].concat());
        bytes = &bytes[at + old.len()..];
    }
    result.map(|start| [&start, bytes].concat())
}
