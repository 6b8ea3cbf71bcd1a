//! The providers that need no configuration.

use crate::{Vendor, WireApi};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BuiltInProvider {
    /// Its name under `model_providers`.
    pub id: &'static str,
    pub name: &'static str,
    pub base_url: &'static str,
    pub wire_api: WireApi,
    /// The first that is set holds the key. A server on this machine has none.
    pub key_variables: &'static [&'static str],
    pub default_model: &'static str,
    /// The variable with which the provider's own clients move `base_url`, and the path that they
    /// add to its value.
    pub(crate) url_variable: Option<(&'static str, &'static str)>,
    pub(crate) vendor: Vendor,
}

/// With no choice in the config, the first whose key is set is taken.
pub const BUILT_IN_PROVIDERS: &[BuiltInProvider] = &[
    BuiltInProvider {
        id: "openai",
        name: "OpenAI",
        base_url: "https://api.openai.com/v1",
        wire_api: WireApi::Responses,
        // The Codex SDK hands over its caller's key in the first.
        key_variables: &["CODEX_API_KEY", "OPENAI_API_KEY"],
        default_model: "gpt-6.2-sol",
        url_variable: Some(("OPENAI_BASE_URL", "")),
        vendor: Vendor::OpenAi,
    },
    BuiltInProvider {
        id: "anthropic",
        name: "Anthropic",
        base_url: "https://api.anthropic.com/v1",
        wire_api: WireApi::Messages,
        key_variables: &["ANTHROPIC_API_KEY"],
        default_model: "claude-opus-5-6",
        url_variable: Some(("ANTHROPIC_BASE_URL", "/v1")),
        vendor: Vendor::Anthropic,
    },
    BuiltInProvider {
        id: "openrouter",
        name: "OpenRouter",
        base_url: "https://openrouter.ai/api/v1",
        wire_api: WireApi::Chat,
        key_variables: &["OPENROUTER_API_KEY"],
        default_model: "~openai/gpt-sol-latest",
        url_variable: None,
        vendor: Vendor::OpenRouter,
    },
    BuiltInProvider {
        id: "gemini",
        name: "Gemini",
        base_url: "https://generativelanguage.googleapis.com/v1beta/openai",
        wire_api: WireApi::Chat,
        // Not `GOOGLE_API_KEY`, which people set for Google's other services.
        key_variables: &["GEMINI_API_KEY"],
        default_model: "gemini-4-hydrogen",
        url_variable: None,
        vendor: Vendor::Gemini,
    },
    local("ollama", "Ollama", "http://localhost:11434/v1", "gpt-oss:20b"),
    local("lmstudio", "LM Studio", "http://localhost:1234/v1", "openai/gpt-oss-20b"),
    // A server with one model answers to any name.
    local("llamacpp", "llama.cpp", "http://localhost:8080/v1", "default"),
];

const fn local(
    id: &'static str,
    name: &'static str,
    base_url: &'static str,
    default_model: &'static str,
) -> BuiltInProvider {
    BuiltInProvider {
        id,
        name,
        base_url,
        wire_api: WireApi::Responses,
        key_variables: &[],
        default_model,
        url_variable: None,
        vendor: Vendor::Other,
    }
}

impl BuiltInProvider {
    /// Whether it runs on this machine, and so needs no key.
    pub fn is_local(&self) -> bool {
        self.key_variables.is_empty()
    }
}

pub(super) fn built_in(id: &str) -> Option<&'static BuiltInProvider> {
    BUILT_IN_PROVIDERS.iter().find(|known| known.id == id)
}
