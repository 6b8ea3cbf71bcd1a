//! The async runtime of the commands that need one.

use std::io;

/// Runs `work` on this thread, and waits for nothing that it leaves behind: a name lookup or a
/// write to a full pipe may never return.
pub fn block_on<T>(work: impl Future<Output = T>) -> io::Result<T> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build();
    let runtime = runtime.map_err(|cause| io::Error::other(format!("cannot start: {cause}")))?;
    let result = runtime.block_on(work);
    runtime.shutdown_background();
    Ok(result)
}
