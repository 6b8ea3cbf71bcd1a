//! Passes one request to its server, and the response back.

use std::io;
use std::sync::Arc;

use http_body_util::Either;
use hyper::body::Incoming;
use hyper::client::conn::http1::{Builder, SendRequest};
use hyper::header::{
    CONNECTION, CONTENT_LENGTH, HOST, HeaderMap, HeaderValue, PROXY_AUTHORIZATION,
    TRANSFER_ENCODING, UPGRADE,
};
use hyper::http::uri::Authority;
use hyper::{Method, Request, StatusCode, Uri};
use hyper_util::rt::TokioIo;
use pinfold_policy::Host;

use super::{Conversation, Refusal, Response, Scheme};
use crate::Pending;
use crate::credentials::Swaps;
use crate::gate::{CONNECT_TIME, Failure, Gate, Target};
use crate::stream::{Stream, relay, within};
use crate::upstream::{Hop, Purpose};

/// A connection to a server, or to an upstream proxy that takes requests for it.
pub(super) struct Link {
    target: Target,
    scheme: Scheme,
    sender: SendRequest<Incoming>,
    hop: Option<Hop>,
    has_answered: bool,
}

impl Link {
    async fn open(gate: &Arc<Gate>, target: &Target, scheme: Scheme) -> Result<Self, Failure> {
        let (stream, hop) = match scheme {
            Scheme::Http => gate.open(target, Purpose::PlainHttp).await?,
            Scheme::Https => {
                let secured = gate.tls.connect(&target.host, gate.open_tunnel(target).await?);
                let secured = within(CONNECT_TIME, secured).await;
                (secured.map_err(|cause| Failure::Unreachable(target.clone(), cause))?, None)
            }
        };
        Self::over(gate, target, scheme, stream, hop).await
    }

    pub async fn over(
        gate: &Arc<Gate>,
        target: &Target,
        scheme: Scheme,
        stream: Stream,
        hop: Option<Hop>,
    ) -> Result<Self, Failure> {
        let handshake = Builder::new().preserve_header_case(true).handshake(TokioIo::new(stream));
        let (sender, connection) = handshake.await.map_err(|cause| broken(target, cause))?;
        let (gate, watched) = (Arc::clone(gate), target.clone());
        let connection: Pending<_> = Box::pin(connection.with_upgrades());
        tokio::spawn(async move { gate.while_allowed(&watched, connection).await });
        Ok(Self { target: target.clone(), scheme, sender, hop, has_answered: false })
    }

    /// Gives the request the form that the other end of this link expects.
    fn address(&self, request: &mut Request<Incoming>) -> Result<(), Refusal> {
        let path = match request.uri().path_and_query().map_or("", |path| path.as_str()) {
            path if path.starts_with(['/', '*']) => path.to_owned(),
            query => format!("/{query}"),
        };
        let uri = match &self.hop {
            Some(hop) => {
                // The response to a `TRACE` is the request.
                if request.method() != Method::TRACE {
                    hop.log_in(request.headers_mut());
                }
                format!("http://{}/{}", self.target, path.strip_prefix('/').unwrap_or_default())
            }
            None => path,
        };
        *request.uri_mut() = Uri::try_from(uri).map_err(|_| Refusal::Malformed("a bad path"))?;
        Ok(())
    }
}

impl Conversation {
    pub(super) async fn exchange(
        &mut self,
        target: Target,
        scheme: Scheme,
        mut request: Request<Incoming>,
    ) -> Result<Response, Refusal> {
        let gate = Arc::clone(&self.gate);
        let name = named_host(&mut request, &target)?;
        let mut link = self.link_to(&target, scheme).await?;
        gate.admit_name(&target, &name).await?;
        drop_hop_headers(request.headers_mut());
        let is_private = scheme == Scheme::Https || target.host.is_localhost();
        let swaps = match is_private && name.is_same_as(&target.host) {
            true => gate.credentials.put_in(&target, &mut request),
            false => Swaps::default(),
        };
        link.address(&mut request)?;

        let client = hyper::upgrade::on(&mut request);
        let response = link.sender.send_request(request).await;
        let mut response = response.map_err(|cause| match link.has_answered {
            true => Refusal::Stale,
            false => broken(&target, cause).into(),
        })?;
        link.has_answered = true;
        swaps.take_out(&mut response);
        if response.status() == StatusCode::SWITCHING_PROTOCOLS {
            let server = hyper::upgrade::on(&mut response);
            self.sequel = Some(Box::pin(async move {
                if let Ok((client, server)) = tokio::try_join!(client, server) {
                    let relaying = relay(TokioIo::new(client), TokioIo::new(server));
                    gate.while_allowed(&target, relaying).await;
                }
            }));
        } else {
            self.link = Some(Ok(link));
        }
        Ok(response.map(Either::Left))
    }

    /// The last request's link if it will do, or else a new one.
    async fn link_to(&mut self, target: &Target, scheme: Scheme) -> Result<Link, Failure> {
        if let Some(mut link) = self.link.take().transpose()?
            && (&link.target, link.scheme) == (target, scheme)
            && link.sender.ready().await.is_ok()
        {
            return Ok(link);
        }
        Link::open(&self.gate, target, scheme).await
    }
}

/// The host in the request's one `Host` header, which is added if there is none.
fn named_host(request: &mut Request<Incoming>, target: &Target) -> Result<Host, Refusal> {
    let malformed = || Refusal::Malformed("expected one Host header, with a host in it");
    let headers = request.headers_mut();
    if !headers.contains_key(HOST) {
        headers.insert(HOST, HeaderValue::try_from(target.to_string()).map_err(|_| malformed())?);
    }
    let mut values = headers.get_all(HOST).iter();
    let value = values.next().filter(|value| !value.as_bytes().contains(&b'@'));
    let authority = value.and_then(|value| Authority::try_from(value.as_bytes()).ok());
    let named = authority.and_then(|authority| super::target_of(&authority, Some(target.port)));
    named.filter(|_| values.next().is_none()).map(|named| named.host).ok_or_else(malformed)
}

/// Removes what was meant for the proxy. `Connection` goes on, so that a server closes when the
/// client does and can agree to an upgrade.
fn drop_hop_headers(headers: &mut HeaderMap) {
    headers.remove(PROXY_AUTHORIZATION);
    headers.remove("proxy-connection");
    // HTTP/2 would carry requests past the checks here.
    if headers.get_all(UPGRADE).iter().any(|to| to.as_bytes().windows(3).any(|it| it == b"h2c")) {
        for name in [UPGRADE.as_str(), CONNECTION.as_str(), "http2-settings"] {
            headers.remove(name);
        }
    }
    // With both, the server might see the body end elsewhere than the proxy does.
    if headers.contains_key(TRANSFER_ENCODING) {
        headers.remove(CONTENT_LENGTH);
    }
}

fn broken(target: &Target, cause: hyper::Error) -> Failure {
    Failure::Unreachable(target.clone(), io::Error::other(cause))
}
