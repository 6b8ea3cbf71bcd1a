//! The handle on a proxy, and its thread.

use std::ffi::OsString;
use std::io;
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex, PoisonError, mpsc};
use std::thread::JoinHandle;
use std::time::Instant;

use pinfold_policy::Network;
use tokio::runtime::{Builder, Handle};
use tokio::sync::{oneshot, watch};
use tokio::task::AbortHandle;

use crate::announce::{Announcer, Folder};
use crate::gate::Gate;
use crate::{Settings, doors};

/// Look-ups block, so each takes a thread.
const MAX_BLOCKING_THREADS: usize = 64;

/// What a listener is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Door {
    /// HTTP, CONNECT and SOCKS5.
    Proxy,
    /// That port of the host's loopback, for as long as the rules allow it.
    Forward(u16),
}

/// Dropping it closes its listeners and ends its connections.
pub struct Proxy {
    gate: Arc<Gate>,
    announcer: Announcer,
    worker: Mutex<Option<Worker>>,
}

/// A listener that is being served. Dropping this leaves it open.
pub struct Listening {
    accepting: AbortHandle,
    /// Each connection holds a receiver.
    connections: watch::Sender<()>,
    runtime: Handle,
}

impl Listening {
    /// Closes the listener. The connections that it accepted go on.
    pub fn close(self) {
        self.accepting.abort();
    }

    /// Waits until its connections have ended, those in the listener's queue too, or for `deadline`.
    pub fn drain(&self, deadline: Instant) {
        let (connections, (done, wait)) = (self.connections.clone(), mpsc::channel());
        self.runtime.spawn(async move {
            // Each yield lets the runtime poll the listener, and then run what that woke.
            tokio::task::yield_now().await;
            tokio::task::yield_now().await;
            connections.closed().await;
            _ = done.send(());
        });
        _ = wait.recv_timeout(deadline.saturating_duration_since(Instant::now()));
    }
}

impl Proxy {
    /// Starts nothing, so the caller may still fork.
    pub fn new(mut settings: Settings) -> Self {
        let announcer =
            Announcer { program: settings.program.take(), npmrc: settings.npmrc.take() };
        Self { gate: Arc::new(Gate::new(settings)), announcer, worker: Mutex::new(None) }
    }

    /// The first listener starts the proxy's thread, which inherits the caller's signal mask.
    pub fn serve(&self, listener: TcpListener, door: Door) -> io::Result<Listening> {
        let gate = Arc::clone(&self.gate);
        self.listen(listener, move |client| doors::enter(Arc::clone(&gate), door, client))
    }

    /// Relays each connection on the host's `listener` to one from `connect_inside`, which may block.
    pub fn publish(
        &self,
        listener: TcpListener,
        connect_inside: impl Fn() -> io::Result<TcpStream> + Send + Sync + 'static,
    ) -> io::Result<Listening> {
        let connect_inside = Arc::new(connect_inside);
        self.listen(listener, move |client| {
            let connect_inside = Arc::clone(&connect_inside);
            doors::relay_inward(client, move || connect_inside())
        })
    }

    /// Replaces the rules. A connection that the old ones allowed and the new ones do not is ended.
    pub fn set_rules(&self, rules: Network) {
        self.gate.set_rules(rules);
    }

    /// The command's `variables`, with those added that announce the proxy at `address`. The
    /// same arguments always give the same result.
    ///
    /// With credentials or a hidden `.npmrc`, it calls `folder` and writes files there, which hold
    /// no secret. The command must be able to read them. The caller removes them.
    pub fn variables<P: Into<Folder>>(
        &self,
        address: SocketAddr,
        variables: &[(OsString, OsString)],
        folder: impl FnOnce() -> io::Result<P>,
    ) -> io::Result<Vec<(OsString, OsString)>> {
        self.announcer.variables(&self.gate, address, variables, folder)
    }

    fn listen<F: Future<Output = ()> + Send + 'static>(
        &self,
        listener: TcpListener,
        answer: impl Fn(tokio::net::TcpStream) -> F + Send + 'static,
    ) -> io::Result<Listening> {
        let mut worker = pinfold_process::lock(&self.worker);
        let runtime = match &mut *worker {
            Some(worker) => &worker.runtime,
            none => &none.insert(Worker::start()?).runtime,
        };
        listener.set_nonblocking(true)?;
        let _inside = runtime.enter();
        let listener = tokio::net::TcpListener::from_std(listener)?;
        let connections = watch::Sender::new(());
        let counter = connections.clone();
        let accepting = doors::accept(Arc::clone(&self.gate), listener, move |client| {
            let (counted, answering) = (counter.subscribe(), answer(client));
            async move {
                answering.await;
                drop(counted);
            }
        });
        let accepting = runtime.spawn(accepting).abort_handle();
        Ok(Listening { accepting, connections, runtime: runtime.clone() })
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        let worker = self.worker.get_mut().unwrap_or_else(PoisonError::into_inner).take();
        if let Some(Worker { stop, thread, .. }) = worker {
            drop(stop);
            _ = thread.join();
        }
    }
}

struct Worker {
    runtime: Handle,
    stop: oneshot::Sender<()>,
    thread: JoinHandle<()>,
}

impl Worker {
    fn start() -> io::Result<Self> {
        let mut builder = Builder::new_current_thread();
        let runtime = builder.enable_all().max_blocking_threads(MAX_BLOCKING_THREADS).build()?;
        let (handle, (stop, stopped)) = (runtime.handle().clone(), oneshot::channel());
        let thread = std::thread::Builder::new().name("proxy".to_owned()).spawn(move || {
            _ = runtime.block_on(stopped);
            // A look-up that hangs must not keep pinfold from ending.
            runtime.shutdown_background();
        })?;
        Ok(Self { runtime: handle, stop, thread })
    }
}
