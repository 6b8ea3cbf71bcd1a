//! The threads that a server has loaded, and the way to those on disk.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, MutexGuard};

use futures_util::future::join_all;
use pinfold_agent::threads::Store;
use pinfold_agent::{StartError, Thread};
use pinfold_rpc::Error;

use crate::connection::refused;

pub(crate) const MAX_LOADED_THREADS: usize = 512;
/// A client is sent the most recent ones, so that an answer stays bounded.
pub(crate) const MAX_TURNS: usize = 1000;

/// Each `T` is a thread, with what a protocol keeps beside it.
pub(crate) struct Table<T>(Mutex<HashMap<String, Arc<T>>>);

impl<T: Into<Thread>> Table<T> {
    pub fn new() -> Self {
        Self(Mutex::default())
    }

    pub fn get(&self, id: &str) -> Result<Arc<T>, Error> {
        self.lock().get(id).cloned().ok_or_else(|| {
            refused(format_args!("the thread {id:.64} is not loaded; start or resume it first"))
        })
    }

    pub fn all(&self) -> Vec<Arc<T>> {
        self.lock().values().cloned().collect()
    }

    pub fn check_room(&self) -> Result<(), Error> {
        if self.lock().len() >= MAX_LOADED_THREADS {
            return Err(refused(format!("{MAX_LOADED_THREADS} threads are loaded; close some")));
        }
        Ok(())
    }

    pub fn insert(&self, id: String, loaded: Arc<T>) {
        self.lock().insert(id, loaded);
    }

    pub fn remove(&self, id: &str) -> Option<Arc<T>> {
        self.lock().remove(id)
    }

    pub async fn close_all(&self) {
        let all = std::mem::take(&mut *self.lock());
        join_all(all.into_values().map(close)).await;
    }

    fn lock(&self) -> MutexGuard<'_, HashMap<String, Arc<T>>> {
        pinfold_process::lock(&self.0)
    }
}

/// Waits for the thread's end, unless a request still holds it. Then it ends with that request.
pub(crate) async fn close(loaded: Arc<impl Into<Thread>>) {
    if let Some(thread) = Arc::into_inner(loaded).map(Into::<Thread>::into) {
        thread.close().await;
    }
}

pub(crate) fn store() -> Result<Store, StartError> {
    Ok(Store::new(pinfold_policy::pinfold_home().as_deref())?)
}

/// How many threads of a list came before this page.
pub(crate) fn skipped(cursor: Option<String>) -> Result<usize, Error> {
    let skipped = cursor.map_or(Ok(0), |cursor| cursor.parse());
    skipped.map_err(|_| refused("bad cursor; pass on the `nextCursor` of the page before"))
}

/// Reads or writes files without holding up the other threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StartError> + Send + 'static,
) -> Result<T, Error> {
    tokio::task::spawn_blocking(work).await.map_err(refused)?.map_err(refused)
}
