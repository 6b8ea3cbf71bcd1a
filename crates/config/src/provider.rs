//! A model endpoint, ready to be called.

use std::fmt;
use std::time::Duration;

use crate::BUILT_IN_PROVIDERS;

/// Where and how to reach a model.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Provider {
    /// Its name under `model_providers`.
    pub id: String,
    /// What to call it in messages.
    pub name: String,
    /// With the `/v1`, and without a final slash.
    pub base_url: String,
    pub wire_api: WireApi,
    pub api_key: Option<Secret>,
    /// The variable that the key came from.
    pub key_variable: Option<String>,
    /// Whether it was taken because `key_variable` is set. The user is then to be told.
    pub chosen_by_key: bool,
    pub headers: Vec<(String, Secret)>,
    pub query: Vec<(String, String)>,
    pub vendor: Vendor,
    /// Whether it has a search tool of its own.
    pub web_search: bool,
    /// Whether that tool may fetch pages, beyond what the provider has indexed.
    pub live_search: bool,
    /// The model's limits in tokens, where the user has set them.
    pub context_window: Option<u64>,
    pub max_output_tokens: Option<u64>,
    /// Further attempts after a request fails.
    pub request_max_retries: u32,
    /// Further attempts after a stream is cut or stalls.
    pub stream_max_retries: u32,
    /// The silence after which a stream counts as stalled.
    pub stream_idle_timeout: Duration,
}

impl Provider {
    /// A custom endpoint that takes no key, with every default.
    pub fn new(id: &str, base_url: &str, wire_api: WireApi) -> Self {
        Self {
            id: id.to_owned(),
            name: id.to_owned(),
            base_url: base_url.to_owned(),
            wire_api,
            api_key: None,
            key_variable: None,
            chosen_by_key: false,
            headers: Vec::new(),
            query: Vec::new(),
            vendor: Vendor::Other,
            web_search: false,
            live_search: true,
            context_window: None,
            max_output_tokens: None,
            request_max_retries: 4,
            stream_max_retries: 5,
            stream_idle_timeout: Duration::from_secs(300),
        }
    }
}

/// Whose own service an endpoint is. Each takes more than the common part of its format.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vendor {
    OpenAi,
    Anthropic,
    OpenRouter,
    Gemini,
    Other,
}

impl Vendor {
    pub(crate) fn at(base_url: &str) -> Self {
        let known = BUILT_IN_PROVIDERS.iter().find(|known| known.base_url == base_url);
        known.map_or(Self::Other, |known| known.vendor)
    }

    pub(crate) fn has_web_search(self) -> bool {
        matches!(self, Self::OpenAi | Self::Anthropic | Self::OpenRouter)
    }
}

/// The format that an endpoint speaks.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum WireApi {
    Responses,
    Chat,
    Messages,
}

impl WireApi {
    pub const ALL: [Self; 3] = [Self::Responses, Self::Chat, Self::Messages];

    /// As `wire_api` spells it.
    pub fn name(self) -> &'static str {
        match self {
            Self::Responses => "responses",
            Self::Chat => "chat",
            Self::Messages => "messages",
        }
    }
}

/// Text that stays out of `Debug` output.
#[derive(Clone, PartialEq, Eq)]
pub struct Secret(String);

impl Secret {
    pub fn new(text: impl Into<String>) -> Self {
        Self(text.into())
    }

    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Secret(..)")
    }
}
