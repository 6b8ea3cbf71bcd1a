//! Connections, the page's files, and the checks that come before any call.

use std::convert::Infallible;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use hyper::body::{Body, Incoming};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use serde_json::{Value, json};
use tokio::net::TcpListener;
use tokio::task::JoinSet;
use tokio::time::{sleep, timeout};

use super::Server;

const MAX_CONNECTIONS: usize = 128;
const MAX_HEAD_BYTES: usize = 64 * 1024;
/// Room for the longest prompt, or a few images.
const MAX_CALL_MIB: usize = 48;
/// For a request's head, and again for its body.
const READING_TIME: Duration = Duration::from_secs(30);

const FILES: [(&str, &str, &str); 5] = [
    ("/", "text/html; charset=utf-8", include_str!("../../page/dist/index.html")),
    ("/page.js", "text/javascript; charset=utf-8", include_str!("../../page/dist/page.js")),
    ("/page.css", "text/css; charset=utf-8", include_str!("../../page/dist/page.css")),
    ("/icon.svg", "image/svg+xml", include_str!("../../page/dist/icon.svg")),
    ("/licenses.txt", "text/plain; charset=utf-8", include_str!("../../page/dist/licenses.txt")),
];

const HEADERS: [(&str, &str); 7] = [
    (
        "content-security-policy",
        "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; \
         connect-src 'self'; worker-src 'none'; base-uri 'none'; form-action 'none'; \
         frame-ancestors 'none'; require-trusted-types-for 'script'; trusted-types 'none'",
    ),
    ("cache-control", "no-store"),
    ("cross-origin-opener-policy", "same-origin"),
    ("cross-origin-resource-policy", "same-origin"),
    ("referrer-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
    // Or a link's name alone could carry data out.
    ("x-dns-prefetch-control", "off"),
];

type Response = hyper::Response<Full<Bytes>>;
type Failure = (StatusCode, String);

/// Never returns. Dropping it ends the connections.
pub(super) async fn serve(listener: TcpListener, server: &Arc<Server>) {
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS {
            connections.join_next().await;
        }
        let Ok((stream, _)) = listener.accept().await else {
            // Out of descriptors, most likely.
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        _ = stream.set_nodelay(true);
        let server = Arc::clone(server);
        let service = service_fn(move |request| respond(Arc::clone(&server), request));
        let mut http = http1::Builder::new();
        http.timer(TokioTimer::new()).header_read_timeout(READING_TIME);
        let http = http.max_buf_size(MAX_HEAD_BYTES);
        connections.spawn(http.serve_connection(TokioIo::new(stream), service));
    }
}

async fn respond(server: Arc<Server>, request: Request<Incoming>) -> Result<Response, Infallible> {
    let failed = |(status, error)| of_json(status, &json!({ "error": error }));
    Ok(route(server, request).await.unwrap_or_else(failed))
}

async fn route(server: Arc<Server>, request: Request<Incoming>) -> Result<Response, Failure> {
    let (head, body) = request.into_parts();
    let (access, headers, path) = (&server.access, &head.headers, head.uri.path());
    let refuse = |status, why: &str| Err((status, why.to_owned()));
    if !access.is_own_host(headers) {
        return refuse(StatusCode::FORBIDDEN, "use the address that `pinfold app` printed");
    }
    let answer = match (&head.method, path) {
        (&Method::GET, _) if let Some((_, kind, text)) = FILES.iter().find(|it| it.0 == path) => {
            return Ok(response(StatusCode::OK, kind, Bytes::from_static(text.as_bytes())));
        }
        (&Method::POST, _) if !access.is_own_origin(headers) => {
            return refuse(StatusCode::FORBIDDEN, "only pinfold's own page may call it");
        }
        (&Method::POST, "/session") => match access.redeem(headers) {
            Some(session) => json!({ "session": session }),
            None => return refuse(StatusCode::UNAUTHORIZED, "the link is wrong or has been used"),
        },
        (&Method::POST, "/call") if access.has_session(headers) => {
            let call = pinfold_json::parse(&read(body).await?)
                .map_err(|error| (StatusCode::BAD_REQUEST, format!("bad call: {error:.200}")))?;
            server.answer(call).await.map_err(|why| (StatusCode::CONFLICT, why.to_string()))?
        }
        (&Method::POST, "/call") => {
            return refuse(StatusCode::UNAUTHORIZED, "open the link that `pinfold app` printed");
        }
        _ => return refuse(StatusCode::NOT_FOUND, "there is nothing here"),
    };
    Ok(of_json(StatusCode::OK, &answer))
}

async fn read(body: Incoming) -> Result<Bytes, Failure> {
    let too_large = || {
        let why = format!("the message is over {MAX_CALL_MIB} MiB. Send less at once");
        (StatusCode::PAYLOAD_TOO_LARGE, why)
    };
    if body.size_hint().lower() > (MAX_CALL_MIB << 20) as u64 {
        return Err(too_large());
    }
    match timeout(READING_TIME, Limited::new(body, MAX_CALL_MIB << 20).collect()).await {
        Ok(Ok(body)) => Ok(body.to_bytes()),
        Ok(Err(error)) if error.is::<LengthLimitError>() => Err(too_large()),
        Ok(Err(_)) | Err(_) => Err((StatusCode::BAD_REQUEST, "the message broke off".to_owned())),
    }
}

fn of_json(status: StatusCode, value: &Value) -> Response {
    response(status, "application/json", value.to_string().into())
}

fn response(status: StatusCode, kind: &str, body: Bytes) -> Response {
    let start = hyper::Response::builder().status(status).header("content-type", kind);
    let head = HEADERS.iter().fold(start, |head, (name, value)| head.header(*name, *value));
    head.body(Full::new(body)).expect("the headers are constants")
}
