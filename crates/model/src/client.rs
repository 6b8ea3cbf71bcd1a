//! One model at one provider.

use std::sync::Arc;

use pinfold_config::{Provider, WireApi};

use crate::chat::Chat;
use crate::endpoint::Endpoint;
use crate::error::Error;
use crate::messages::Messages;
use crate::responses::Responses;
use crate::wire::Wire;
use crate::{Maker, catalog};

/// Its clones share one pool of connections.
#[derive(Clone)]
pub struct Client {
    pub(crate) endpoint: Arc<Endpoint>,
    pub(crate) wire: Arc<dyn Wire>,
    pub(crate) maker: Maker,
}

/// Who is asked, and how.
pub(crate) struct Target {
    pub provider: Provider,
    pub model: String,
    pub effort: Option<String>,
}

impl Client {
    /// Checks the provider's settings. Nothing is sent yet.
    pub fn new(provider: Provider, model: String, effort: Option<String>) -> Result<Self, Error> {
        let format = provider.wire_api.name().to_owned();
        let maker = Maker { format, provider: provider.id.clone(), model: model.clone() };
        let target = Target { provider: provider.clone(), model, effort };
        let wire: Arc<dyn Wire> = match provider.wire_api {
            WireApi::Responses => Arc::new(Responses(target)),
            WireApi::Chat => Arc::new(Chat(target)),
            WireApi::Messages => Arc::new(Messages(target)),
        };
        Ok(Self { endpoint: Arc::new(Endpoint::new(provider, &*wire)?), wire, maker })
    }

    /// How many tokens a request may hold: as configured, or else as known from the model's name.
    pub fn context_window(&self) -> Option<u64> {
        let provider = &self.endpoint.provider;
        provider.context_window.or_else(|| catalog::context_window(&self.maker.model))
    }

    /// Whether the provider has a search tool of its own. If not, asking for one has no effect.
    pub fn has_web_search(&self) -> bool {
        self.wire.has_web_search()
    }
}

/// The names of the provider's models, in its own order.
pub async fn list_models(provider: &Provider) -> Result<Vec<String>, Error> {
    Client::new(provider.clone(), String::new(), None)?.endpoint.models().await
}
