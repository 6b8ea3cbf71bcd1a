//! Front ends for other programs. Each translates the agent's requests and events, and no more.

pub mod acp;
pub mod app;
pub mod app_server;
mod connection;
mod image;
mod threads;
