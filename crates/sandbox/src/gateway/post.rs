//! One proxy, with its listeners on one loopback.

use std::collections::btree_map::Entry;
use std::collections::{BTreeMap, BTreeSet};
use std::io;
use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;
use std::time::{Duration, Instant};

use pinfold_policy::{Network, Policy};
use pinfold_proxy::{Door, Folder, Listening, Proxy, Settings};

use super::{Loopback, Outfit, listen_on_localhost, ports_with_credentials};
use crate::Refusal;

const LAST_BYTES_TIME: Duration = Duration::from_millis(500);

pub(super) struct Post {
    ports: BTreeMap<Purpose, Vec<Listener>>,
    proxy: Proxy,
    proxy_address: Option<SocketAddr>,
    loopback: Arc<dyn Loopback>,
    rules: Option<Network>,
    credentials: BTreeMap<String, String>,
    ports_with_credentials: BTreeSet<u16>,
    is_open: bool,
}

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Purpose {
    Proxy,
    Forward(u16),
    Publish(u16),
}

impl Post {
    pub fn new(settings: Settings, policy: &Policy, loopback: Arc<dyn Loopback>) -> Self {
        Self {
            ports: BTreeMap::new(),
            proxy: Proxy::new(settings),
            proxy_address: None,
            loopback,
            rules: None,
            credentials: policy.grants().credentials.clone(),
            ports_with_credentials: ports_with_credentials(policy.grants()),
            is_open: false,
        }
    }

    pub fn is_open(&self) -> bool {
        self.is_open
    }

    /// Whether it can serve these walls too.
    pub fn fits(&self, policy: &Policy, loopback: &dyn Loopback) -> bool {
        self.loopback.is_private() == loopback.is_private()
            && self.credentials == policy.grants().credentials
    }

    /// Closes the ports that are not wanted, and listens on the others as far as it can.
    pub fn adjust(&mut self, rules: &Network, published: &[u16]) -> Result<(), Refusal> {
        if self.rules.as_ref() != Some(rules) {
            self.proxy.set_rules(self.rules.insert(rules.clone()).clone());
        }
        let published = published.iter().filter(|_| self.loopback.is_private());
        let forwarded = rules.forwarded_ports().into_keys().map(Purpose::Forward);
        let wanted: BTreeSet<_> =
            forwarded.chain(published.copied().map(Purpose::Publish)).collect();
        self.close(|purpose| *purpose != Purpose::Proxy && !wanted.contains(purpose));
        // From the last, so that the error is a published port's if there is one.
        let results: Vec<_> = wanted.into_iter().rev().map(|it| self.listen(it, &[])).collect();
        results.into_iter().collect()
    }

    pub fn has_published(&self, ports: &[u16]) -> bool {
        !self.loopback.is_private()
            || ports.iter().all(|port| self.ports.contains_key(&Purpose::Publish(*port)))
    }

    pub fn host_serves(&self, port: u16) -> bool {
        self.loopback.host_serves(port)
    }

    pub fn outfit(
        &mut self,
        policy: &Policy,
        published: &[u16],
        folder: impl FnOnce() -> io::Result<Folder>,
    ) -> Result<Outfit, Refusal> {
        if *policy.network() != Network::Off {
            self.listen(Purpose::Proxy, published)?;
        }
        let Some(address) = self.proxy_address else {
            return Ok(Outfit { variables: policy.variables().to_vec(), proxy_port: None });
        };
        let mut variables =
            self.proxy.variables(address, policy.variables(), folder).map_err(|cause| {
                let condition = format!("cannot write the proxy's files for the command: {cause}");
                Refusal::new(condition, "Mend that, and try again")
            })?;
        // Where the walls cannot put the proxy in front of a port, the client has to.
        let is_direct =
            |port: &u16| self.ports.get(&Purpose::Forward(*port)).is_some_and(Vec::is_empty);
        if self.ports_with_credentials.iter().any(is_direct) {
            let names = ["no_proxy", "npm_config_noproxy"];
            variables.retain(|(name, _)| !names.iter().any(|it| name.eq_ignore_ascii_case(it)));
        }
        Ok(Outfit { variables, proxy_port: Some(address.port()) })
    }

    /// Serves the listeners that are not being served yet.
    pub fn open(&mut self) -> Result<(), Refusal> {
        self.is_open = true;
        for (purpose, listeners) in &mut self.ports {
            for listener in listeners.iter_mut().filter(|listener| listener.served.is_none()) {
                let served = listener.socket.try_clone().and_then(|socket| match *purpose {
                    Purpose::Proxy => self.proxy.serve(socket, Door::Proxy),
                    Purpose::Forward(port) => self.proxy.serve(socket, Door::Forward(port)),
                    Purpose::Publish(port) => {
                        let loopback = self.loopback.clone();
                        self.proxy.publish(socket, move || loopback.connect(port))
                    }
                });
                listener.served = Some(served.map_err(|cause| purpose.refusal(cause))?);
            }
        }
        Ok(())
    }

    fn listen(&mut self, purpose: Purpose, spoken_for: &[u16]) -> Result<(), Refusal> {
        let Entry::Vacant(entry) = self.ports.entry(purpose) else { return Ok(()) };
        let sockets = match purpose {
            Purpose::Proxy => self.loopback.listen_for_proxy(spoken_for).and_then(|socket| {
                self.proxy_address = Some(socket.local_addr()?);
                Ok(vec![socket])
            }),
            Purpose::Forward(port) => {
                self.loopback.forward(port, self.ports_with_credentials.contains(&port))
            }
            Purpose::Publish(port) => listen_on_localhost(port, TcpListener::bind),
        };
        let sockets = sockets.map_err(|cause| purpose.refusal(cause))?;
        entry.insert(sockets.into_iter().map(|socket| Listener { socket, served: None }).collect());
        Ok(())
    }

    fn close(&mut self, pick: impl Fn(&Purpose) -> bool) {
        for (purpose, _) in self.ports.extract_if(.., |purpose, _| pick(purpose)) {
            if let Purpose::Forward(port) = purpose {
                self.loopback.withdraw(port);
            }
        }
    }
}

impl Drop for Post {
    fn drop(&mut self) {
        // What a command wrote to a port just before it ended is still on its way. A host beyond
        // the proxy is not waited for: its clients await their answers, and it may be far away.
        let deadline = Instant::now() + LAST_BYTES_TIME;
        let ports = self.ports.iter().filter(|(purpose, _)| **purpose != Purpose::Proxy);
        let served = ports.flat_map(|(_, listeners)| listeners).flat_map(|it| &it.served);
        served.for_each(|listening| listening.drain(deadline));
        self.close(|_| true);
    }
}

impl Purpose {
    fn refusal(self, cause: io::Error) -> Refusal {
        let (what, way_out) = match self {
            Self::Proxy => ("start the proxy".to_owned(), "Try again"),
            Self::Forward(port) => {
                (format!("forward port {port}"), "End the server that has it inside the sandbox")
            }
            Self::Publish(port) => {
                (format!("publish port {port}"), "Choose a free port, from 1024 up")
            }
        };
        Refusal::new(format!("cannot {what}: {cause}"), way_out)
    }
}

struct Listener {
    socket: TcpListener,
    served: Option<Listening>,
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.served.take().into_iter().for_each(Listening::close);
        // The proxy's thread closes its copy a little later, and the port must be free at once.
        #[cfg(target_os = "linux")]
        let _ = rustix::net::shutdown(&self.socket, rustix::net::Shutdown::Both);
    }
}
