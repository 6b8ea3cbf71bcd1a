//! Who may use the server.
//!
//! The link's token buys the session's secret, once. The page keeps that in its origin's storage
//! and sends it as a header. It is no cookie, since every port of a host would get one.

use std::sync::Mutex;

use hyper::HeaderMap;
use hyper::header::{AUTHORIZATION, AsHeaderName, HOST, ORIGIN};
use subtle::ConstantTimeEq;
use tempfile::TempPath;

use super::lock;

pub(super) struct Access {
    port: u16,
    unused: Mutex<Option<Token>>,
    session: String,
}

struct Token {
    secret: String,
    /// The file that takes it to the browser.
    note: Option<TempPath>,
}

impl Access {
    /// Also returns the token.
    pub fn new(port: u16) -> Result<(Self, String), getrandom::Error> {
        let token = secret()?;
        let unused = Mutex::new(Some(Token { secret: token.clone(), note: None }));
        Ok((Self { port, unused, session: secret()? }, token))
    }

    pub fn keep_until_used(&self, note: TempPath) {
        if let Some(token) = &mut *lock(&self.unused) {
            token.note = Some(note);
        }
    }

    pub fn revoke_token(&self) {
        lock(&self.unused).take();
    }

    /// The session's secret, for the first request that bears the token.
    pub fn redeem(&self, headers: &HeaderMap) -> Option<&str> {
        lock(&self.unused).take_if(|token| bears(headers, &token.secret)).map(|_| &*self.session)
    }

    pub fn has_session(&self, headers: &HeaderMap) -> bool {
        bears(headers, &self.session)
    }

    /// Another name for this address is a site that has rebound its DNS.
    pub fn is_own_host(&self, headers: &HeaderMap) -> bool {
        single(headers, HOST).is_some_and(|host| {
            let (name, port) = host.split_once(':').unwrap_or((host, "80"));
            matches!(name, "127.0.0.1" | "localhost") && port == self.port.to_string()
        })
    }

    pub fn is_own_origin(&self, headers: &HeaderMap) -> bool {
        let origin = single(headers, ORIGIN).and_then(|origin| origin.strip_prefix("http://"));
        self.is_own_host(headers) && origin == single(headers, HOST)
    }
}

fn secret() -> Result<String, getrandom::Error> {
    let mut bytes = [0; 16];
    getrandom::fill(&mut bytes)?;
    Ok(format!("{:032x}", u128::from_le_bytes(bytes)))
}

fn bears(headers: &HeaderMap, secret: &str) -> bool {
    let given = single(headers, AUTHORIZATION).and_then(|value| value.strip_prefix("Bearer "));
    given.is_some_and(|given| given.as_bytes().ct_eq(secret.as_bytes()).into())
}

/// A header that is given twice counts as missing.
fn single(headers: &HeaderMap, name: impl AsHeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).into_iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}
