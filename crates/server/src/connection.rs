//! The request loop of a server on stdio.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use futures_util::FutureExt;
use pinfold_rpc::{Error, INVALID_REQUEST, Message, Outgoing};
use serde_json::Value;
use tokio::task::JoinSet;

use crate::threads::MAX_LOADED_THREADS;

/// A request can stay open for a whole turn, in every thread.
const MAX_REQUESTS_AT_ONCE: usize = MAX_LOADED_THREADS + 128;
/// Not -32000, which tells an editor to log in.
const OVERLOADED: i64 = -32001;
/// How long the threads get to end their commands and finish their records.
const CLOSING_TIME: Duration = Duration::from_secs(5);

pub(crate) type Answer = Result<Value, Error>;

pub(crate) trait Protocol: Send + Sync + 'static {
    /// Sends the answer itself. What it does before its first wait is done before the client's
    /// next message is looked at.
    fn answer(
        self: Arc<Self>,
        id: Value,
        method: String,
        params: Value,
    ) -> impl Future<Output = ()> + Send;

    /// The client's answer to a request of ours, unless that was an error.
    fn take_response(&self, id: &Value, result: Option<Value>);

    fn take_notification(&self, _method: &str, _params: Value) {}

    /// The client has gone: ends what would keep its open requests waiting.
    fn hang_up(&self) {}

    async fn close(&self);
}

/// Returns when the client has gone, and every thread has ended.
pub(crate) async fn serve<P: Protocol>(protocol: impl FnOnce(Outgoing) -> P) -> io::Result<()> {
    let (mut incoming, outgoing) = pinfold_rpc::stdio()?;
    let server = Arc::new(protocol(outgoing.clone()));
    let mut requests = JoinSet::new();
    while let Some(message) = incoming.next().await {
        while requests.try_join_next().is_some() {}
        match message {
            Message::Request { id, .. } if requests.len() >= MAX_REQUESTS_AT_ONCE => {
                let why = "too many requests are open; await their answers";
                outgoing.answer(id, Err(Error::new(OVERLOADED, why))).await;
            }
            Message::Request { id, method, params } => {
                // A client that does not read holds up its own requests here, so none piles up.
                outgoing.ready().await;
                let mut request = Box::pin(Arc::clone(&server).answer(id, method, params));
                if (&mut request).now_or_never().is_none() {
                    requests.spawn(request);
                }
            }
            Message::Response { id, result } => server.take_response(&id, result.ok()),
            Message::Notification { method, params } => server.take_notification(&method, params),
        }
    }
    server.hang_up();
    let closing = async {
        // A script may close its end right after its last request.
        requests.join_all().await;
        server.close().await;
    };
    _ = tokio::time::timeout(CLOSING_TIME, closing).await;
    drop((server, outgoing));
    incoming.close().await;
    Ok(())
}

/// The request is well formed, and cannot be carried out.
pub(crate) fn refused(why: impl ToString) -> Error {
    Error::new(INVALID_REQUEST, why.to_string())
}
