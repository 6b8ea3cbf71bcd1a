//! `pinfold app`: a page on loopback. Its source is in this crate's `page/`.
//!
//! The page makes `calls`, and keeps one `watch` open for what has changed. Every thread's state
//! is here, so a page that reloads or falls behind has only to ask again.

mod access;
mod browser;
mod calls;
mod choices;
mod diffs;
mod http;
mod shapes;
mod threads;
mod watch;

use std::io;
use std::net::{Ipv4Addr, SocketAddr};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pinfold_agent::{Image, Launch};
use pinfold_process::lock;
use tokio::net::TcpListener;

use self::access::Access;
use self::threads::Threads;
use self::watch::Audience;

/// How long the threads get to end their commands and finish their records.
const CLOSING_TIME: Duration = Duration::from_secs(5);

/// Why a call was not carried out, in words for the user.
type Refusal = Box<dyn std::error::Error + Send + Sync>;
type Answer = Result<serde_json::Value, Refusal>;

/// A server that listens, and does not answer yet.
pub struct App {
    listener: TcpListener,
    link: String,
    server: Arc<Server>,
}

struct Server {
    access: Access,
    threads: Threads,
    audience: Audience,
    /// From the command line, until a prompt takes them.
    images: Mutex<Vec<Image>>,
}

impl App {
    /// The `images` go with the first prompt. With port 0, the system chooses one.
    pub async fn bind(launch: Launch, images: Vec<Image>, port: u16) -> Result<Self, Refusal> {
        let threads = Threads::new(launch)?;
        let address = SocketAddr::from((Ipv4Addr::LOCALHOST, port));
        let listener = TcpListener::bind(address).await.map_err(|cause| {
            format!("cannot listen on {address}: {cause}. Choose another --port, or leave it out")
        })?;
        let address = listener.local_addr()?;
        let (access, token) = Access::new(address.port()).map_err(|cause| cause.to_string())?;
        let (audience, images) = (Audience::default(), images.into());
        let server = Arc::new(Server { access, threads, audience, images });
        // A browser sends no fragment, so no proxy or log sees the token.
        Ok(Self { listener, link: format!("http://{address}/#token={token}"), server })
    }

    /// It lets one browser in, once.
    pub fn link(&self) -> &str {
        &self.link
    }

    pub fn open_browser(&self) -> io::Result<()> {
        browser::open(&self.link).map(|note| self.server.access.keep_until_used(note))
    }

    /// Serves until `stop`, and then ends every thread. Once no page has been there for `patience`,
    /// questions are denied.
    pub async fn serve(self, patience: Duration, stop: impl Future<Output = ()>) {
        let Self { listener, server, .. } = self;
        tokio::select! {
            () = http::serve(listener, &server) => {}
            () = server.deny_while_nobody_watches(patience) => {}
            () = stop => {}
        }
        server.access.revoke_token();
        _ = tokio::time::timeout(CLOSING_TIME, server.threads.loaded.close_all()).await;
    }
}
