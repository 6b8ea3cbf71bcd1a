//! The proxy against servers on loopback. Every name is resolved by the test itself.

mod announce;
mod bad_input;
mod chaining;
mod credentials;
mod protocols;
mod questions;
mod rig;
mod rules;
mod site;
