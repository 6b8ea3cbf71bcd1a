//! The managed network: the one way out of a sandbox.
//!
//! A [`Proxy`] answers on listeners that a backend has put within the command's reach. Whatever
//! the protocol, a connection leaves through `gate`, which asks the policy's oracle, resolves the
//! name once and connects to an address that it has checked.

mod announce;
mod credentials;
mod doors;
mod gate;
mod http;
mod proxy;
mod registry;
mod settings;
mod socks;
mod stream;
mod tls;
mod tunnel;
mod upstream;

pub use announce::{CONNECT_ARGUMENT, Folder, connect_main};
pub use credentials::Credential;
pub use proxy::{Door, Listening, Proxy};
pub use settings::{Error, Observer, Pending, Resolve, Settings, Token, Vouch};
pub use upstream::Upstream;
