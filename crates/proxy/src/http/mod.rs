//! HTTP/1 from a client: to the proxy itself, or inside a tunnel to one target.

mod exchange;
mod refusal;

use std::sync::Arc;

use base64::prelude::{BASE64_STANDARD, Engine};
use bytes::Bytes;
use http_body_util::{Either, Full};
use hyper::body::Incoming;
use hyper::header::{HeaderValue, PROXY_AUTHORIZATION};
use hyper::http::uri::Authority;
use hyper::{Method, Request};
use hyper_util::rt::{TokioIo, TokioTimer};
use pinfold_policy::Host;
use tokio::net::TcpStream;
use tokio::sync::Mutex;

use self::exchange::Link;
use self::refusal::Refusal;
pub(crate) use self::refusal::reason_in;
use crate::gate::{Failure, Gate, Target};
use crate::stream::{Duplex, MAX_HEAD_BYTES, Stream};
use crate::{Pending, tunnel};

type Response = hyper::Response<Either<Incoming, Full<Bytes>>>;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Scheme {
    Http,
    Https,
}

/// One client's connection. Its requests come one at a time.
struct Conversation {
    gate: Arc<Gate>,
    /// Where every request goes, inside a tunnel.
    pinned: Option<(Target, Scheme)>,
    /// The last request's connection to its server.
    link: Option<Result<Link, Failure>>,
    /// What the connection is used for once it has stopped being HTTP.
    sequel: Option<Pending<()>>,
}

pub(crate) async fn serve_proxy(gate: Arc<Gate>, client: TcpStream) {
    serve(Conversation { gate, pinned: None, link: None, sequel: None }, client).await;
}

/// Boxed, since a tunnel is both opened by HTTP and carries it.
pub(crate) fn serve_tunnel(
    gate: &Arc<Gate>,
    target: &Target,
    scheme: Scheme,
    client: Stream,
    server: Result<Stream, Failure>,
) -> Pending<()> {
    let (gate, target) = (Arc::clone(gate), target.clone());
    Box::pin(async move {
        let link = match server {
            Ok(server) => Link::over(&gate, &target, scheme, server, None).await,
            Err(failure) => Err(failure),
        };
        let pinned = Some((target, scheme));
        serve(Conversation { gate, pinned, link: Some(link), sequel: None }, client).await;
    })
}

async fn serve(conversation: Conversation, client: impl Duplex + 'static) {
    let patience = conversation.gate.patience;
    let conversation = Arc::new(Mutex::new(conversation));
    let shared = Arc::clone(&conversation);
    let service = hyper::service::service_fn(move |request| {
        let conversation = Arc::clone(&shared);
        async move {
            match conversation.lock().await.answer(request).await {
                Err(Refusal::Stale) => Err(Refusal::Stale),
                answer => Ok(answer.unwrap_or_else(Refusal::into_response)),
            }
        }
    });
    _ = hyper::server::conn::http1::Builder::new()
        .timer(TokioTimer::new())
        .header_read_timeout(patience)
        .max_buf_size(MAX_HEAD_BYTES)
        .preserve_header_case(true)
        .auto_date_header(false)
        .serve_connection(TokioIo::new(client), service)
        .with_upgrades()
        .await;
    let sequel = conversation.lock().await.sequel.take();
    drop(conversation);
    if let Some(sequel) = sequel {
        sequel.await;
    }
}

impl Conversation {
    async fn answer(&mut self, request: Request<Incoming>) -> Result<Response, Refusal> {
        let is_connect = request.method() == Method::CONNECT;
        if let Some((target, scheme)) = self.pinned.clone() {
            if is_connect {
                return Err(Refusal::Malformed("a tunnel cannot be opened inside this one"));
            }
            return self.exchange(target, scheme, request).await;
        }
        if let Some(token) = &self.gate.token {
            let login = request.headers().get(PROXY_AUTHORIZATION).and_then(basic_login);
            let login = login.unwrap_or_default();
            if !login.splitn(2, |&byte| byte == b':').nth(1).is_some_and(|word| token.is(word)) {
                return Err(Refusal::NoToken);
            }
        }
        let (scheme, usual_port) = match request.uri().scheme_str() {
            _ if is_connect => return self.connect(request).await,
            Some("http") => (Scheme::Http, 80),
            // Some clients, such as BusyBox's wget, leave TLS to the proxy.
            Some("https") => (Scheme::Https, 443),
            _ => return Err(Refusal::Malformed("expected CONNECT, or a whole http:// URL")),
        };
        let target = request.uri().authority().and_then(|it| target_of(it, Some(usual_port)));
        self.exchange(target.ok_or(Refusal::Malformed("the URL has no host"))?, scheme, request)
            .await
    }

    async fn connect(&mut self, request: Request<Incoming>) -> Result<Response, Refusal> {
        let target = request.uri().authority().and_then(|authority| target_of(authority, None));
        let target = target.ok_or(Refusal::Malformed("expected CONNECT HOST:PORT"))?;
        let server = self.gate.open_tunnel(&target).await?;
        let gate = Arc::clone(&self.gate);
        self.sequel = Some(Box::pin(async move {
            if let Ok(client) = hyper::upgrade::on(request).await {
                tunnel::carry(gate, target, Box::new(TokioIo::new(client)), server).await;
            }
        }));
        Ok(Response::new(Either::Right(Full::default())))
    }
}

pub(crate) fn target_of(authority: &Authority, usual_port: Option<u16>) -> Option<Target> {
    // `Authority` takes a port that is no number for none at all.
    let port = match authority.as_str().ends_with(authority.host()) {
        true => usual_port?,
        false => authority.port_u16().filter(|&port| port != 0)?,
    };
    Some(Target { host: Host::parse(authority.host())?, port })
}

pub(crate) fn starts_a_request(bytes: &[u8]) -> bool {
    const METHODS: [&str; 8] =
        ["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS", "TRACE"];
    let line = bytes.split(|&byte| byte == b'\n').next().unwrap_or_default();
    let mut words = line.trim_ascii_end().split(|&byte| byte == b' ');
    let method = words.next().unwrap_or_default();
    // Redis and others have a `GET` too. A line that is cut short is judged by its path.
    match line.len() < bytes.len() {
        true => words.nth(1).is_some_and(|version| version.starts_with(b"HTTP/1.")),
        false => {
            METHODS.iter().any(|known| known.as_bytes() == method)
                && words.next().is_some_and(|path| path.starts_with(b"/"))
        }
    }
}

/// The `user:password` of Basic authentication.
pub(crate) fn basic_login(header: &HeaderValue) -> Option<Vec<u8>> {
    let (scheme, encoded) = header.to_str().ok()?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("basic").then(|| BASE64_STANDARD.decode(encoded.trim()).ok())?
}
