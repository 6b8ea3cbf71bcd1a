//! Resolves profiles against real folders, and asks the oracle about hosts.

mod hosts;
#[cfg(unix)]
mod resolve;
