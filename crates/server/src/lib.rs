//! Front ends for other programs. Each translates the agent's requests and events, and no more.

pub mod app_server;
