//! Connects a sandbox to its [`Gateway`].
//!
//! Once the walls stand, and before the command starts, init hands out one end of a *tap*. Over it
//! the gateway asks for sockets, which belong to the network that they were made in wherever they
//! are bound or connected later. Then it sends the command's variables, and init goes on. The tap
//! stays open for ports that are forwarded later and for connections to published ones.

mod inside;
mod loopbacks;

use std::ffi::OsString;
use std::os::fd::{AsFd, AsRawFd, OwnedFd};
use std::path::PathBuf;
use std::sync::Arc;

use pinfold_policy::Policy;
use pinfold_proxy::Folder;
use serde::{Deserialize, Serialize};

pub(super) use self::inside::Passage;
use self::loopbacks::{Private, Supervised, Tap};
use super::error::{Context, Result};
use super::supervisor::Ledger;
use crate::gateway::Loopback;
use crate::{Gateway, Refusal};

/// What init says when it hands out the tap.
#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Arrival {
    has_private_network: bool,
    /// What [`Order::Folder`] makes.
    folder: PathBuf,
}

/// The first two are answered with a descriptor, or an error number.
#[derive(Serialize, Deserialize)]
enum Order {
    Socket {
        ipv6: bool,
    },
    /// For the files that the proxy gives the command.
    Folder,
    /// The command's variables. Comes with the ledger, where the network is the host's.
    Go(Vec<[Text; 2]>),
    Refuse(Refusal),
}

/// An `OsString` travels as one number for each byte, which is slow for a whole environment.
#[derive(Serialize, Deserialize)]
enum Text {
    Utf8(String),
    Other(OsString),
}

impl From<OsString> for Text {
    fn from(text: OsString) -> Self {
        text.into_string().map_or_else(Self::Other, Self::Utf8)
    }
}

impl From<Text> for OsString {
    fn from(text: Text) -> Self {
        match text {
            Text::Utf8(text) => text.into(),
            Text::Other(text) => text,
        }
    }
}

/// The outer end, for one command or for all of a thread's walls.
#[derive(Default)]
pub(super) struct Gate {
    private: Arc<Private>,
    ledger: Option<Arc<Ledger>>,
}

impl Gate {
    pub fn ledger(&mut self) -> Result<Arc<Ledger>> {
        let ledger = self.ledger.take().map_or_else(|| Ledger::new().map(Arc::new), Ok);
        Ok(self.ledger.insert(ledger.step("make the ledger of sockets")?).clone())
    }

    /// Whatever goes wrong comes back from init, as its reason not to start.
    pub fn admit(
        &mut self,
        gateway: Option<&Gateway>,
        policy: &Policy,
        arrival: Arrival,
        tap: OwnedFd,
    ) {
        let tap = Arc::new(Tap::from(tap));
        let (mut ledger, mut made) = (None, None);
        let folder = || {
            let made = made.insert(tap.fetch(&Order::Folder)?);
            let path = format!("/proc/self/fd/{}", made.as_raw_fd()).into();
            Ok(Folder { path, seen_as: arrival.folder })
        };
        let prepare = || {
            let loopback: Arc<dyn Loopback> = if arrival.has_private_network {
                self.private.add(tap.clone());
                self.private.clone()
            } else {
                Arc::new(Supervised(ledger.insert(self.ledger()?).clone()))
            };
            Gateway::required(gateway)?.outfit(policy, loopback, folder)
        };
        let order = prepare().map_or_else(Order::Refuse, |outfit| {
            Order::Go(
                outfit.variables.into_iter().map(|(name, it)| [name.into(), it.into()]).collect(),
            )
        });
        tap.tell(&order, ledger.as_ref().map(AsFd::as_fd).as_slice());
    }
}
