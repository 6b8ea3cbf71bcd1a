//! `cargo xtask stress`: thousands of sandboxes, after which the host must be as it was.

mod inventory;
mod rounds;
mod server;

use std::net::TcpListener;
use std::path::Path;
use std::time::Instant;
use std::{fs, thread};

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;
use pinfold_testkit::World;

use self::inventory::Inventory;
use self::rounds::Ending;
use crate::host::{self, Needs, PROGRAMS};
use xtask::programs::Binary;

/// Every folder of the private host that its user can write.
const WRITABLE: &[&str] = &["/var/tmp", "/tmp", "/dev/shm"];

#[derive(clap::Args)]
pub struct Args {
    /// What to try; everything by default
    set_ups: Vec<SetUp>,
    #[command(flatten)]
    binary: Binary,
    /// Sandboxes in a row, and commands for one server. A tenth as many leave children behind, and
    /// another tenth are killed
    #[arg(long, value_name = "N", default_value_t = 10_000)]
    in_a_row: usize,
    /// Sandboxes that stand at the same time
    #[arg(long, value_name = "N", default_value_t = 200)]
    at_once: usize,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum SetUp {
    Namespaces,
    Landlock,
    Bubblewrap,
    /// `namespaces`, with a host allowed and a port forwarded
    Proxy,
    /// The same on `landlock`
    LandlockProxy,
    /// `namespaces`, with limits on memory and processes
    Limits,
}

/// What a round runs in.
struct Stage {
    world: World,
    flags: Vec<String>,
}

pub fn run(args: &Args) -> Result<()> {
    let needs = Needs { peers: &[("bwrap", None)], cgroups: true, ..Needs::default() };
    host::within(&args.binary, &needs, || {
        // So that whatever loses its parent stays a descendant, where the inventory finds it.
        rustix::process::set_child_subreaper(Some(rustix::process::getpid()))?;
        for cgroup in host::cgroups() {
            fs::write(cgroup.join("cgroup.procs"), "0")?;
        }
        let server = TcpListener::bind("127.0.0.1:0")?;
        let port = server.local_addr()?.port();
        thread::spawn(move || server.incoming().for_each(drop));

        let set_ups = if args.set_ups.is_empty() { SetUp::value_variants() } else { &args.set_ups };
        let mut failed = 0;
        for &set_up in set_ups {
            println!("{}", set_up.to_possible_value().unwrap_or_default().get_name());
            match set_up.lack() {
                Some(lack) => println!("  left out: it needs {lack}"),
                None => failed += stress(args, set_up, &set_up.stage(port))?,
            }
        }
        ensure!(failed == 0, "{failed} rounds failed");
        Ok(())
    })
}

/// Returns how many rounds failed.
fn stress(args: &Args, set_up: SetUp, stage: &Stage) -> Result<usize> {
    let (many, some, at_once) = (args.in_a_row, args.in_a_row.div_ceil(10), args.at_once);
    // The first run makes the caches, which stay.
    rounds::plain(stage, 1).context("it does not work here")?;
    let mut passed = vec![
        round(&format!("{many} in a row"), || rounds::plain(stage, many)),
        round(&format!("{some} that leave children behind"), || rounds::untidy(stage, some)),
        round(&format!("{some} killed at any moment"), || rounds::killed(stage, some)),
        round(&format!("{at_once} at once"), || rounds::together(stage, at_once, Ending::ByItself)),
        round(&format!("{at_once} at once, killed"), || {
            rounds::together(stage, at_once, Ending::Killed)
        }),
    ];
    // An agent with a closed network does not use that backend.
    if set_up != SetUp::Bubblewrap {
        server::warm_up(stage).context("starting a server")?;
        let name = format!("{many} commands for one server");
        passed.push(round(&name, || server::commands(stage, many)));
    }
    Ok(passed.into_iter().filter(|passed| !passed).count())
}

/// Prints how it went, and returns whether it did its work and left nothing.
fn round(name: &str, work: impl FnOnce() -> Result<()>) -> bool {
    let (before, start) = (Inventory::take(WRITABLE), Instant::now());
    let outcome = work().and_then(|()| before.comes_back(WRITABLE));
    let verdict = outcome.as_ref().map_or_else(|it| format!("FAILED: {it:#}"), |()| "ok".into());
    println!("  {name:<36}{:>7.1} s  {verdict}", start.elapsed().as_secs_f64());
    outcome.is_ok()
}

impl SetUp {
    fn lack(self) -> Option<&'static str> {
        match self {
            Self::Bubblewrap if !Path::new(PROGRAMS).join("bwrap").exists() => Some("bwrap"),
            Self::Limits if host::cgroups().is_empty() => Some("root, and cgroups of version 1"),
            _ => None,
        }
    }

    /// `port` is that of a server on the host.
    fn stage(self, port: u16) -> Stage {
        let proxy = || vec!["--allow-host=a.test".into(), format!("--allow-host=localhost:{port}")];
        let (backend, flags) = match self {
            Self::Namespaces => ("namespaces", Vec::new()),
            Self::Landlock => ("landlock", Vec::new()),
            Self::Bubblewrap => ("bubblewrap", Vec::new()),
            Self::Proxy => ("namespaces", proxy()),
            Self::LandlockProxy => ("landlock", proxy()),
            Self::Limits => ("namespaces", vec!["--memory=1G".into(), "--max-processes=99".into()]),
        };
        let mut world = World::of_current_user(Path::new(PROGRAMS).join("pinfold"));
        world.write("project/.env", "KEY=value\n");
        world.env.insert("PATH".into(), format!("{PROGRAMS}:{}", world.env["PATH"]));
        world.env.insert("PINFOLD_BACKEND".into(), backend.into());
        world.env.insert("PORT".into(), port.to_string());
        Stage { world, flags }
    }
}

impl Stage {
    fn sandbox(&self, more: &[&str]) -> std::process::Command {
        let flags = self.flags.iter().map(String::as_str).chain(more.iter().copied());
        self.world.sandbox(&Vec::from_iter(flags))
    }
}
