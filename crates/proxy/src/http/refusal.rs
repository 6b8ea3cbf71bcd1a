//! The proxy's own answers.

use http_body_util::{Either, Full};
use hyper::StatusCode;
use hyper::ext::ReasonPhrase;
use hyper::header::{CONNECTION, CONTENT_TYPE, HeaderMap, HeaderValue, PROXY_AUTHENTICATE};

use super::Response;
use crate::gate::Failure;

/// Repeats the body for `ssh`'s relay, and for a pinfold that chains through this one.
const REASON: &str = "pinfold-reason";

#[derive(Debug, thiserror::Error)]
pub(super) enum Refusal {
    #[error(transparent)]
    Failed(#[from] Failure),
    #[error("pinfold's proxy cannot read this request: {0}")]
    Malformed(&'static str),
    #[error("pinfold's proxy needs the user and password that are in HTTP_PROXY")]
    NoToken,
    /// The client's connection is closed in turn, which tells it that it may try again.
    #[error("the server closed an idle connection")]
    Stale,
}

impl Refusal {
    pub fn into_response(self) -> Response {
        let text = self.to_string();
        let mut response = Response::new(Either::Right(Full::from(format!("{text}\n"))));
        let headers = response.headers_mut();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("text/plain; charset=utf-8"));
        headers.insert(CONNECTION, HeaderValue::from_static("close"));
        if let Ok(reason) = HeaderValue::try_from(&text) {
            headers.insert(REASON, reason);
        }
        *response.status_mut() = match self {
            Self::Failed(Failure::Denied(_)) => {
                // Of a refused tunnel, many clients show only the status line.
                if let Ok(phrase) = ReasonPhrase::try_from(text) {
                    response.extensions_mut().insert(phrase);
                }
                StatusCode::FORBIDDEN
            }
            Self::Failed(Failure::Unreachable(..)) | Self::Stale => StatusCode::BAD_GATEWAY,
            Self::Malformed(_) => StatusCode::BAD_REQUEST,
            Self::NoToken => {
                let challenge = HeaderValue::from_static("Basic realm=\"pinfold\"");
                headers.insert(PROXY_AUTHENTICATE, challenge);
                StatusCode::PROXY_AUTHENTICATION_REQUIRED
            }
        };
        response
    }
}

/// Why a pinfold refused, in printable ASCII.
pub(crate) fn reason_in(headers: &HeaderMap) -> Option<&str> {
    headers.get(REASON)?.to_str().ok()
}
