//! Which model to ask, and where.

mod built_in;
mod describe;

use std::collections::BTreeMap;
use std::path::PathBuf;

use built_in::built_in;
pub use built_in::{BUILT_IN_PROVIDERS, BuiltInProvider};

use crate::error::{no_such, quoted};
use crate::field::Reference;
use crate::login::{self, Account, Storage};
use crate::schema::ProviderKeys;
use crate::{Error, Provider};

const DEFAULT_LOCAL_PROVIDER: &str = "ollama";

/// The model's settings. The provider is chosen on demand, so that `sandbox` needs no key.
#[derive(Clone, Debug, Default)]
pub struct ModelSettings {
    /// As the provider spells it, such as `low` or `high`.
    pub reasoning_effort: Option<String>,
    /// The size of the conversation at which to compact it, if the user has set one.
    pub auto_compact_token_limit: Option<u64>,
    /// Whether to offer the provider's own search tool.
    pub web_search: bool,
    pub(crate) search: SearchKeys,
    pub(crate) context_window: Option<u64>,
    pub(crate) max_output_tokens: Option<u64>,
    pub(crate) name: Option<String>,
    pub(crate) chosen: Option<Reference>,
    /// The provider to take when `use_local` is set.
    pub(crate) local: Option<Reference>,
    pub(crate) use_local: bool,
    pub(crate) providers: BTreeMap<String, ProviderKeys>,
    /// Where the stored keys are.
    pub(crate) home: Option<PathBuf>,
    pub(crate) storage: Storage,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Search {
    #[default]
    Disabled,
    /// Only in the provider's own index.
    Cached,
    Live,
}

/// `web_search`, which outranks the older switches that Codex CLI has for it.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct SearchKeys {
    pub mode: Option<Search>,
    pub live: bool,
    pub cached: bool,
}

impl SearchKeys {
    pub fn get(self) -> Search {
        let switched = [(self.live, Search::Live), (self.cached, Search::Cached)];
        let switched = switched.into_iter().find_map(|(on, mode)| on.then_some(mode));
        self.mode.or(switched).unwrap_or_default()
    }
}

/// Looks up an environment variable.
type Variables<'a> = &'a dyn Fn(&str) -> Option<String>;

fn from_environment(name: &str) -> Option<String> {
    std::env::var(name).ok().filter(|value| !value.trim().is_empty())
}

impl ModelSettings {
    /// The provider and the model's name. The key comes from the environment, or else from
    /// `pinfold login`, and then this may wait for the keyring.
    pub fn provider(&self) -> Result<(Provider, String), Error> {
        self.provider_with(from_environment)
    }

    /// As [`Self::provider`], with the environment given.
    pub fn provider_with(
        &self,
        variables: impl Fn(&str) -> Option<String>,
    ) -> Result<(Provider, String), Error> {
        let variables = |name: &str| variables(name).filter(|value| !value.trim().is_empty());
        let named = self.named()?;
        let id = match named.or_else(|| self.first_usable(&variables)) {
            Some(id) => id,
            None => self.last_logged_in()?.ok_or_else(no_provider)?,
        };
        let mut provider = self.describe(id, &variables)?;
        provider.chosen_by_key = named.is_none() && provider.key_variable.is_some();
        let default = built_in(id).map(|known| known.default_model.to_owned());
        let model = self.name.clone().or(default).ok_or_else(|| {
            let id = quoted(id);
            Error::new(format_args!("the provider {id} has no default model; name one with -m"))
        })?;
        Ok((provider, model))
    }

    /// The provider to log in to: the one with this id, or else the one that the config chooses.
    pub fn account(&self, id: Option<&str>) -> Result<Option<Account>, Error> {
        let Some(id) = id.map_or_else(|| self.named(), |id| Ok(Some(id)))? else { return Ok(None) };
        self.check_exists(id).map_err(Error::new)?;
        let (name, base_url) = self.locate(id, &from_environment)?;
        Ok(Some(Account { id: id.to_owned(), name, base_url, storage: self.storage }))
    }

    /// Every variable that holds some provider's key.
    pub(crate) fn key_variables(&self) -> Vec<String> {
        let known = BUILT_IN_PROVIDERS.iter().flat_map(|known| known.key_variables);
        let providers = self.providers.values();
        let custom =
            providers.flat_map(|keys| keys.env_key.iter().chain(keys.header_variables.values()));
        known.map(|&name| name.into()).chain(custom.cloned()).collect()
    }

    /// Whether a search, if there is one, may go beyond the provider's own index.
    pub fn allows_live_search(&self) -> bool {
        self.search.get() != Search::Cached
    }

    pub(crate) fn set_search(&mut self, mode: Search) {
        (self.search.mode, self.web_search) = (Some(mode), mode != Search::Disabled);
    }

    pub(crate) fn asks_as(&self, other: &Self) -> bool {
        let name = |reference: &Option<Reference>| reference.clone().map(|found| found.name);
        let limits = |s: &Self| (s.context_window, s.max_output_tokens, s.auto_compact_token_limit);
        (&self.name, &self.reasoning_effort) == (&other.name, &other.reasoning_effort)
            && (name(&self.chosen), name(&self.local)) == (name(&other.chosen), name(&other.local))
            && (limits(self), self.storage) == (limits(other), other.storage)
            && self.providers == other.providers
    }

    /// The provider that the user asked for, if any.
    fn named(&self) -> Result<Option<&str>, Error> {
        let reference = if self.use_local { &self.local } else { &self.chosen };
        let Some(Reference { name, place }) = reference else {
            return Ok(self.use_local.then_some(DEFAULT_LOCAL_PROVIDER));
        };
        self.check_exists(name).map_err(|problem| Error::at(place, problem))?;
        Ok(Some(name))
    }

    fn ids(&self) -> impl Iterator<Item = &str> {
        let custom = self.providers.keys().map(String::as_str).filter(|id| built_in(id).is_none());
        custom.chain(BUILT_IN_PROVIDERS.iter().map(|known| known.id))
    }

    fn check_exists(&self, id: &str) -> Result<(), String> {
        match self.ids().any(|known| known == id) {
            true => Ok(()),
            false => Err(no_such("model provider", id, self.ids())),
        }
    }

    /// The first hosted provider that has a key, or that the user has pointed elsewhere.
    fn first_usable(&self, variables: Variables<'_>) -> Option<&str> {
        let usable = |known: &&BuiltInProvider| {
            let keys = self.providers.get(known.id);
            keys.is_some_and(|keys| keys.base_url.is_some() || keys.env_key.is_some())
                || known.key_variables.iter().any(|name| variables(name).is_some())
        };
        let mut hosted = BUILT_IN_PROVIDERS.iter().filter(|known| !known.is_local());
        hosted.find(usable).map(|known| known.id)
    }

    fn last_logged_in(&self) -> Result<Option<&str>, Error> {
        let logins = self.home.as_deref().map_or(Ok(Vec::new()), login::list)?;
        Ok(logins.iter().find_map(|login| self.ids().find(|id| *id == login.provider)))
    }
}

fn no_provider() -> Error {
    let ways =
        BUILT_IN_PROVIDERS.iter().map(|BuiltInProvider { id, name, key_variables, .. }| {
            match key_variables.last() {
                Some(variable) => {
                    format!("  for {name}, run `pinfold login {id}` or set {variable}")
                }
                None if *id == DEFAULT_LOCAL_PROVIDER => {
                    format!("  for {name} on this machine, add --oss")
                }
                None => format!("  for {name} on this machine, add -c model_provider={id}"),
            }
        });
    ways.fold(Error::no_provider("no model is set up, and no API key was found:"), Error::with_line)
        .with_line("  for another server, add [model_providers.NAME] to ~/.pinfold/config.toml")
}
