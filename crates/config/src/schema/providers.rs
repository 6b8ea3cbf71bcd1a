//! `[model_providers.NAME]`.

use std::collections::BTreeMap;

use crate::field::{Field, Table, set};
use crate::values::{self, any_text, header_name, non_empty, variable_name};
use crate::{Error, Secret, WireApi};

const MOST_RETRIES: u32 = 100;

/// What the user said about a provider. A built-in one supplies the rest.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ProviderKeys {
    pub name: Option<String>,
    pub base_url: Option<String>,
    pub wire_api: Option<WireApi>,
    pub env_key: Option<String>,
    pub env_key_instructions: Option<String>,
    pub headers: BTreeMap<String, Secret>,
    /// The variable that holds each header's value.
    pub header_variables: BTreeMap<String, String>,
    pub query: BTreeMap<String, String>,
    pub supports_web_search: Option<bool>,
    pub request_max_retries: Option<u32>,
    pub stream_max_retries: Option<u32>,
    pub stream_idle_timeout_ms: Option<u32>,
}

pub(super) fn read(
    all: &mut BTreeMap<String, ProviderKeys>,
    field: Field<'_>,
) -> Result<(), Error> {
    field.entries()?.try_for_each(|one| one.read(&KEYS, all.entry(one.name.into()).or_default()))
}

static KEYS: Table<ProviderKeys> = Table {
    keys: &[
        ("name", |p, f| set(&mut p.name, f.parse(non_empty))),
        ("base_url", |p, f| set(&mut p.base_url, f.parse(values::base_url))),
        ("wire_api", |p, f| set(&mut p.wire_api, f.parse(wire_api))),
        ("env_key", |p, f| set(&mut p.env_key, f.parse(variable_name))),
        ("env_key_instructions", |p, f| set(&mut p.env_key_instructions, f.parse(any_text))),
        ("http_headers", |p, f| f.extend(&mut p.headers, header_name, secret)),
        ("env_http_headers", |p, f| {
            f.extend(&mut p.header_variables, header_name, |v| v.parse(variable_name))
        }),
        ("query_params", |p, f| f.extend(&mut p.query, non_empty, |v| v.parse(any_text))),
        ("supports_web_search", |p, f| set(&mut p.supports_web_search, f.flag())),
        ("request_max_retries", |p, f| set(&mut p.request_max_retries, f.parse(retries))),
        ("stream_max_retries", |p, f| set(&mut p.stream_max_retries, f.parse(retries))),
        ("stream_idle_timeout_ms", |p, f| {
            set(&mut p.stream_idle_timeout_ms, f.parse(values::positive))
        }),
    ],
    ignored: super::codex::PROVIDER,
};

fn wire_api(text: &str) -> Result<WireApi, String> {
    values::choice(text, &WireApi::ALL.map(|format| (format.name(), format)))
}

fn retries(text: &str) -> Result<u32, String> {
    values::number_between(text, 0, MOST_RETRIES)
}

pub(super) fn secret(field: &Field<'_>) -> Result<Secret, Error> {
    field.parse(values::header_value).map(Secret::new)
}
