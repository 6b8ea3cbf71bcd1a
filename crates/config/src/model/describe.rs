//! Joins what the user said of a provider with what is built in, and finds its key.

use std::time::Duration;

use super::built_in::built_in;
use super::{ModelSettings, Variables};
use crate::error::{printable, quoted};
use crate::schema::ProviderKeys;
use crate::{Error, Provider, Secret, Vendor, WireApi, login, values};

impl ModelSettings {
    /// The provider's name, and its `base_url`.
    pub(super) fn locate(
        &self,
        id: &str,
        variables: Variables<'_>,
    ) -> Result<(String, String), Error> {
        let (known, keys) = (built_in(id), self.providers.get(id));
        let name = keys.and_then(|keys| keys.name.as_deref()).or(known.map(|known| known.name));
        let name = printable(name.unwrap_or(id));
        let configured = keys.and_then(|keys| keys.base_url.clone());
        let moved = match (configured, known.and_then(|known| known.url_variable)) {
            (None, Some((variable, path))) => read(variables, variable, values::base_url)?
                .map(|url| if url.ends_with(path) { url } else { url + path }),
            (url, _) => url,
        };
        let base_url = moved.or(known.map(|known| known.base_url.to_owned())).ok_or_else(|| {
            let key = quoted(&format!("model_providers.{id}.base_url"));
            Error::new(format_args!("the provider {name} has no address; set {key}"))
        })?;
        Ok((name, base_url))
    }

    pub(super) fn describe(&self, id: &str, variables: Variables<'_>) -> Result<Provider, Error> {
        let keys = self.providers.get(id).cloned().unwrap_or_default();
        let (name, base_url) = self.locate(id, variables)?;
        let wire_api = keys.wire_api.or(built_in(id).map(|known| known.wire_api));
        let mut provider = Provider::new(id, &base_url, wire_api.unwrap_or(WireApi::Responses));
        provider.name = name;
        provider.vendor = Vendor::at(&base_url);
        self.find_key(&mut provider, &keys, variables)?;

        let mut headers = keys.headers;
        for (header, variable) in keys.header_variables {
            let value = read(variables, &variable, values::header_value)?;
            headers.extend(value.map(|value| (header, Secret::new(value))));
        }
        let idle = keys.stream_idle_timeout_ms.map(|millis| Duration::from_millis(millis.into()));
        Ok(Provider {
            headers: headers.into_iter().collect(),
            query: keys.query.into_iter().collect(),
            web_search: keys.supports_web_search.unwrap_or(provider.vendor.has_web_search()),
            live_search: self.allows_live_search(),
            context_window: self.context_window,
            max_output_tokens: self.max_output_tokens,
            request_max_retries: keys.request_max_retries.unwrap_or(provider.request_max_retries),
            stream_max_retries: keys.stream_max_retries.unwrap_or(provider.stream_max_retries),
            stream_idle_timeout: idle.unwrap_or(provider.stream_idle_timeout),
            ..provider
        })
    }

    fn find_key(
        &self,
        provider: &mut Provider,
        keys: &ProviderKeys,
        variables: Variables<'_>,
    ) -> Result<(), Error> {
        let Provider { id, name, base_url, .. } = &*provider;
        let known = built_in(id);
        let candidates = match &keys.env_key {
            Some(variable) => vec![variable.as_str()],
            None => known.map_or(&[][..], |known| known.key_variables).to_vec(),
        };
        if let Some(&variable) = candidates.iter().find(|name| variables(name).is_some()) {
            provider.api_key = read(variables, variable, values::header_value)?.map(Secret::new);
            provider.key_variable = Some(variable.to_owned());
            return Ok(());
        }

        let stored = self.home.as_deref().map_or(Ok(None), |home| login::find(home, id))?;
        if let Some(login) = stored.as_ref().filter(|login| login.base_url == *base_url) {
            provider.api_key = Some(login.key()?);
            return Ok(());
        }
        // A server that stands in for a built-in provider may need no key.
        let needs_key = keys.env_key.is_some() || known.is_some_and(|k| k.base_url == base_url);
        let Some(variable) = candidates.last().filter(|_| needs_key) else { return Ok(()) };
        let error = Error::no_provider(format_args!(
            "{name} needs a key; run `pinfold login {id}`, or set the variable {variable}"
        ));
        let elsewhere =
            stored.map(|login| format!("Its stored key is only for {}.", login.address()));
        Err(elsewhere.iter().chain(&keys.env_key_instructions).fold(error, Error::with_line))
    }
}

fn read(
    variables: Variables<'_>,
    variable: &str,
    parse: fn(&str) -> Result<String, String>,
) -> Result<Option<String>, Error> {
    let parsed = variables(variable).map(|value| parse(&value)).transpose();
    parsed.map_err(|problem| Error::at(variable, problem))
}
