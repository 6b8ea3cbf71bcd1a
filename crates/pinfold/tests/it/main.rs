//! Tests of the real binary.

#[cfg(target_os = "linux")]
mod acp;
#[cfg(target_os = "linux")]
mod app;
#[cfg(target_os = "linux")]
mod app_server;
#[cfg(unix)]
mod apply_patch;
#[cfg(any(target_os = "linux", windows))]
mod approvals;
#[cfg(unix)]
mod canary;
#[cfg(target_os = "linux")]
mod config;
#[cfg(windows)]
mod console;
mod doctor;
#[cfg(target_os = "linux")]
mod exec;
mod executor;
mod import;
mod mcp;
/// The binary under test.
const PINFOLD: &str = env!("CARGO_BIN_EXE_pinfold");

#[cfg(target_os = "linux")]
mod packages;
#[cfg(target_os = "linux")]
mod real_clients;
#[cfg(unix)]
mod reference;
#[cfg(unix)]
mod sandbox;
#[cfg(windows)]
mod sandbox_windows;
#[cfg(unix)]
mod shell_session;
mod shells;
#[cfg(target_os = "linux")]
mod tui;
#[cfg(windows)]
mod unenforced;
#[cfg(unix)]
mod windows_plans;
