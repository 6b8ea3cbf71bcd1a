//! One provider's URL, headers and connection.

use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use bytes::Bytes;
use pinfold_config::{Provider, Secret, Vendor};
use reqwest::header::{self, HeaderMap, HeaderName, HeaderValue};
use reqwest::{RequestBuilder, Response};
use serde_json::Value;
use tokio::time::timeout;
use url::Url;

use crate::ballast::Ballast;
use crate::error::{Complaint, Error, Failure, Kind, is_passing_status, root_cause};
use crate::http::{CONNECT_TIMEOUT, client, is_this_machine, public_name};
use crate::json::text;
use crate::retry;
use crate::wire::Wire;

const MAX_ERROR_BODY_BYTES: usize = 64 * 1024;
const MAX_LISTING_BYTES: usize = 16 << 20;
const MAX_MODELS: usize = 5000;
const MAX_MESSAGE_BYTES: usize = 2000;
/// Shorter values are placeholders such as `none`, and blanking them would garble messages.
const MIN_SECRET_BYTES: usize = 8;

pub(crate) struct Endpoint {
    pub provider: Provider,
    url: Url,
    http: reqwest::Client,
    /// One that has never answered is probably set up wrongly, and is not worth waiting for.
    has_answered: AtomicBool,
}

impl Endpoint {
    pub fn new(provider: Provider, wire: &dyn Wire) -> Result<Self, Error> {
        let invalid =
            |what: String| Error::new(format!("the provider {:?} has {what}", provider.id));
        let url = request_url(&provider, wire.path()).ok_or_else(|| {
            invalid("a bad base_url. Write it like http://localhost:8080/v1".to_owned())
        })?;
        let http = client(&url, headers(&provider, wire).map_err(invalid)?)?;
        Ok(Self { provider, url, http, has_answered: false.into() })
    }

    /// Sends a request, and returns the response if it opens an event stream.
    pub async fn post(&self, body: Bytes) -> Result<Response, Failure> {
        let request = self.http.post(self.url.clone()).body(body);
        let response = self.send(request, self.provider.stream_idle_timeout).await?;
        // Small servers label their streams carelessly, so only what is surely none is refused.
        let content_type = header_text(&response, header::CONTENT_TYPE).to_ascii_lowercase();
        if content_type.starts_with("text/html") || content_type.starts_with("application/json") {
            let said = complaint(response).await.message;
            return Err(Failure::wrong_format(format!("sent no event stream, but: {said}")));
        }
        Ok(response)
    }

    /// The names that `GET /models` lists.
    pub async fn models(&self) -> Result<Vec<String>, Error> {
        let mut url = request_url(&self.provider, "models").unwrap_or_else(|| self.url.clone());
        if self.provider.vendor == Vendor::Anthropic {
            // Its pages hold 20 unless it is told.
            url.query_pairs_mut().append_pair("limit", "1000");
        }
        let fail = |failure: Failure| {
            let advice = failure.advice.iter().map(|advice| format!(". {advice}"));
            Error::new(self.describe_at(&url, &failure) + &advice.collect::<String>())
        };
        let request = self.http.get(url.clone()).header(header::ACCEPT, "application/json");
        let response = self.send(request, CONNECT_TIMEOUT).await.map_err(fail)?;
        let listing = match pinfold_json::parse(&body(response, MAX_LISTING_BYTES).await) {
            Err(pinfold_json::Error::TooMany(many)) => return Err(fail(many.into())),
            listing => listing.unwrap_or(Value::Null),
        };
        let models = listing["data"].as_array();
        let models = models.ok_or_else(|| fail(Failure::wrong_format("sent no list of models")))?;
        // Gemini lists `models/NAME`.
        let names = models.iter().map(|model| text(&model["id"]).trim_start_matches("models/"));
        let names = names.filter(|name| !name.is_empty() && !name.contains(char::is_control));
        Ok(names.take(MAX_MODELS).map(str::to_owned).collect())
    }

    async fn send(&self, request: RequestBuilder, patience: Duration) -> Result<Response, Failure> {
        let response = timeout(patience, request.send())
            .await
            .map_err(|_| Failure::new(Kind::Stream, format!("did not answer in {patience:?}")))?
            .map_err(|error| self.unanswered(&error.without_url()))?;
        self.has_answered.store(true, Ordering::Relaxed);
        if !response.status().is_success() {
            return Err(self.rejection(response).await);
        }
        Ok(response)
    }

    fn unanswered(&self, error: &reqwest::Error) -> Failure {
        let cause = root_cause(error);
        if !error.is_connect() {
            return Failure::new(Kind::Request(None), format!("gave no answer: {cause}"));
        }
        let has_answered = self.has_answered.load(Ordering::Relaxed);
        let kind = if has_answered { Kind::Request(None) } else { Kind::Final };
        Failure::new(kind, format!("cannot be reached: {cause}"))
            .advise(connection_advice(&cause, &self.url))
    }

    async fn rejection(&self, response: Response) -> Failure {
        let status = response.status();
        if status.is_redirection() {
            let location = header_text(&response, header::LOCATION);
            let target = self.url.join(location).map(|url| public_name(&url)).unwrap_or_default();
            return Failure::new(Kind::Final, format!("redirects to {target}"))
                .advise("If you trust that address, set the provider's base_url to it");
        }
        let wait = retry::asked_wait(response.headers());
        let complaint = complaint(response).await;
        let what = format!("answered {status}: {}", complaint.message);
        let failure = match (status.as_u16(), &self.provider.key_variable) {
            (413, _) => Failure::overflow(what),
            // A limit on tokens for each minute is told in much the same words.
            (code, _) if code != 429 && complaint.is_overflow() => Failure::overflow(what),
            (401, None) if self.provider.api_key.is_some() => Failure::new(Kind::Final, what)
                .advise(format!("Store another key with `pinfold login {}`", self.provider.id)),
            (401, Some(variable)) => {
                Failure::new(Kind::Final, what).advise(format!("Check the key in {variable}"))
            }
            (401, None) => Failure::new(Kind::Final, what)
                .advise("Name the variable that holds its key in the provider's env_key"),
            (404 | 405, _) => Failure::new(Kind::Final, what).advise(
                "Check the model's name, and that the provider's base_url includes the /v1",
            ),
            (code, _) if is_passing_status(code) && !complaint.is_out_of_credit() => {
                Failure::new(Kind::Request(wait), what)
            }
            _ => Failure::new(Kind::Final, what),
        };
        // For an image that the model cannot take, OpenRouter answers 404 and llama.cpp 500.
        let is_about_the_request = matches!(status.as_u16(), 400 | 404 | 415 | 422 | 500);
        let blames = Ballast::blamed_in(&complaint.message)
            .filter(|_| is_about_the_request && failure.kind != Kind::Overflow);
        Failure { blames, ..failure }
    }

    /// One line that says what went wrong, with no key in it.
    pub fn describe(&self, failure: &Failure) -> String {
        self.describe_at(&self.url, failure)
    }

    fn describe_at(&self, url: &Url, failure: &Failure) -> String {
        let Provider { name, api_key, headers, query, .. } = &self.provider;
        let secrets = api_key.iter().chain(headers.iter().map(|(_, value)| value));
        let secrets = secrets
            .flat_map(|secret| secret.expose().split_whitespace())
            .chain(query.iter().map(|(_, value)| value.as_str()))
            .chain(self.url.password());
        let mut what = failure.what.clone();
        for secret in secrets.filter(|secret| secret.len() >= MIN_SECRET_BYTES) {
            what = what.replace(secret, "[hidden]");
        }
        what.truncate(what.floor_char_boundary(MAX_MESSAGE_BYTES));
        let what = what.split_whitespace().collect::<Vec<_>>().join(" ");
        format!("{name} at {} {}", public_name(url), what.trim_end_matches(['.', ':']))
    }
}

async fn complaint(response: Response) -> Complaint {
    Complaint::from_body(&String::from_utf8_lossy(&body(response, MAX_ERROR_BODY_BYTES).await))
}

/// As much as arrives in time, up to about `limit` bytes.
async fn body(mut response: Response, limit: usize) -> Vec<u8> {
    let mut body = Vec::new();
    let read = async {
        while body.len() < limit
            && let Ok(Some(chunk)) = response.chunk().await
        {
            body.extend_from_slice(&chunk);
        }
    };
    let _ = timeout(CONNECT_TIMEOUT, read).await;
    body
}

fn connection_advice(cause: &str, url: &Url) -> &'static str {
    if cause.contains("certificate") {
        "Check the provider's base_url, or add its certificate authority to the system's"
    } else if is_this_machine(url) {
        "Start the model server, or correct the provider's base_url"
    } else {
        "Check the network, any proxy variables and the provider's base_url"
    }
}

fn request_url(provider: &Provider, path: &str) -> Option<Url> {
    let mut url = Url::parse(&provider.base_url).ok()?;
    url.path_segments_mut().ok()?.pop_if_empty().extend(path.split('/'));
    if !provider.query.is_empty() {
        url.query_pairs_mut().extend_pairs(&provider.query);
    }
    matches!(url.scheme(), "http" | "https").then_some(url)
}

fn headers(provider: &Provider, wire: &dyn Wire) -> Result<HeaderMap, String> {
    let own = wire.headers(provider.api_key.as_ref().map(Secret::expose));
    let all = [("content-type", "application/json"), ("accept", "text/event-stream")]
        .into_iter()
        .chain(own.iter().map(|(name, value)| (*name, value.as_str())))
        .chain(provider.headers.iter().map(|(name, value)| (name.as_str(), value.expose())));
    let mut headers = HeaderMap::new();
    for (name, value) in all {
        let (Ok(header), Ok(mut value)) =
            (HeaderName::try_from(name), HeaderValue::try_from(value))
        else {
            return Err(format!(
                "a character that HTTP forbids in its {name:?} header. Look for a stray line break"
            ));
        };
        value.set_sensitive(true);
        headers.insert(header, value);
    }
    Ok(headers)
}

fn header_text(response: &Response, name: HeaderName) -> &str {
    response.headers().get(name).and_then(|value| value.to_str().ok()).unwrap_or_default()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_bad_certificate_is_not_taken_for_a_server_that_is_down() {
        let cause = rustls::Error::from(rustls::CertificateError::UnknownIssuer).to_string();
        let advice = connection_advice(&cause, &Url::parse("https://localhost/v1").unwrap());
        assert!(advice.contains("certificate authority"), "{advice}");
    }
}
