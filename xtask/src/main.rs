//! Development tasks: `cargo xtask TASK`.

#[cfg(target_os = "linux")]
mod bench;
#[cfg(target_os = "linux")]
mod cpython;
#[cfg(target_os = "linux")]
mod fuzz;
#[cfg(target_os = "linux")]
mod host;
#[cfg(target_os = "linux")]
mod real_model;
#[cfg(target_os = "linux")]
mod start_order;
#[cfg(target_os = "linux")]
mod stress;

use clap::Parser;
use xtask::package;

#[derive(Parser)]
#[command(bin_name = "cargo xtask")]
enum Task {
    /// Time pinfold beside whichever peers are installed
    #[cfg(target_os = "linux")]
    Bench(bench::Args),
    /// Compare CPython's own tests outside the sandbox and inside each backend
    #[cfg(target_os = "linux")]
    Cpython(cpython::Args),
    /// Look for input that breaks a parser, with libFuzzer
    #[cfg(target_os = "linux")]
    Fuzz(fuzz::Args),
    Package(package::Args),
    /// Run a turn against a real model, served by llama.cpp on loopback
    #[cfg(target_os = "linux")]
    RealModel(real_model::Args),
    /// Write the linker script that keeps the code of the sandbox's start together
    #[cfg(target_os = "linux")]
    StartOrder(start_order::Args),
    /// Run thousands of sandboxes, and fail if they leave anything behind
    #[cfg(target_os = "linux")]
    Stress(stress::Args),
}

fn main() -> anyhow::Result<()> {
    match Task::parse() {
        #[cfg(target_os = "linux")]
        Task::Bench(args) => bench::run(&args),
        #[cfg(target_os = "linux")]
        Task::Cpython(args) => cpython::run(&args),
        #[cfg(target_os = "linux")]
        Task::Fuzz(args) => fuzz::run(&args),
        Task::Package(args) => {
            package::run(&args)?.iter().for_each(|path| println!("{}", path.display()));
            Ok(())
        }
        #[cfg(target_os = "linux")]
        Task::RealModel(args) => real_model::run(&args),
        #[cfg(target_os = "linux")]
        Task::StartOrder(args) => start_order::run(&args),
        #[cfg(target_os = "linux")]
        Task::Stress(args) => stress::run(&args),
    }
}
