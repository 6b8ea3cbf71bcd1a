//! `cargo xtask bench`: pinfold beside its peers, in one run.

mod agent_rows;
mod chart;
mod contender;
mod measure;
mod network_rows;
mod report;
mod sandbox_rows;
mod terminal_rows;
mod thread_rows;

use std::fs;
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::ValueEnum;
use pinfold_testkit::World;

use self::contender::Contender;
use self::report::{Against, Table, Target, Unit};
use crate::host::{self, Needs};
use xtask::programs::Binary;

#[derive(clap::Args)]
pub struct Args {
    /// What to measure; everything by default
    rows: Vec<Row>,
    #[command(flatten)]
    binary: Binary,
    /// Timed runs of each program, instead of each row's own number
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    runs: Option<u32>,
    /// Also draw the main rows of this run, as SVG
    #[arg(long, value_name = "FILE")]
    chart: Option<PathBuf>,
    /// Codex CLI: its native binary, or the npm launcher that leads to it
    #[arg(long, value_name = "PATH", help_heading = "Peers that are not on PATH")]
    codex: Option<PathBuf>,
    #[arg(long, value_name = "PATH", help_heading = "Peers that are not on PATH")]
    bwrap: Option<PathBuf>,
    #[arg(long, value_name = "PATH", help_heading = "Peers that are not on PATH")]
    srt: Option<PathBuf>,
    /// The Node.js that runs srt, which needs version 22
    #[arg(long, value_name = "PATH", help_heading = "Peers that are not on PATH")]
    node: Option<PathBuf>,
    #[arg(long, value_name = "PATH", help_heading = "Peers that are not on PATH")]
    sandlock: Option<PathBuf>,
    #[arg(long, value_name = "PATH", help_heading = "Peers that are not on PATH")]
    nono: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, Eq, ValueEnum)]
enum Row {
    /// Starting /bin/true in the sandbox
    Start,
    /// The same among 100,000 files
    Large,
    /// Unpacking, searching and deleting /usr/include
    Work,
    /// Starting /bin/true on each backend
    Backends,
    /// Unpacking, searching and deleting /usr/include under the supervisor
    Supervised,
    /// Compiling zlib's example programs under the supervisor
    Compile,
    /// Starting /bin/true with a host allowed, and with a credential
    Proxy,
    /// Downloading 1 GB through the proxy
    Download,
    /// Peak memory during that download
    Buffers,
    /// 500 connections at once, under a limit of 1,024 descriptors
    Connections,
    /// A turn with one message
    Turn,
    /// Each further command in a turn
    Command,
    /// The same with the executor behind a pipe
    Remote,
    /// A turn's two snapshots of 100,000 unchanged files; bare is `git status`
    Snapshot,
    /// Each of the last 100 commands in a turn of 1,000
    Long,
    /// Peak memory in that turn
    Growth,
    /// A turn on a thread of 100 MB; bare reads the file
    Resume,
    /// The newest 20 of 10,000 threads; bare is `ls -t`
    List,
    /// The memory of an app server with 100 threads at work
    Server,
    /// Peak memory while a command prints 200 MB
    Memory,
    /// The size of the first request to the model
    Request,
    /// The terminal UI, until it shows the model's name
    Screen,
    /// The processor time that it takes in an idle second
    Idle,
    /// The memory that it holds while idle
    Resident,
    /// Its slowest echo of a key while a 10,000-line reply streams into a 1,000-turn thread
    Echo,
    /// The size of the binary
    Binary,
}

pub fn run(args: &Args) -> Result<()> {
    let peers = [
        ("codex", args.codex.clone()),
        ("bwrap", args.bwrap.clone()),
        ("srt", args.srt.clone()),
        ("sandlock", args.sandlock.clone()),
        ("nono", args.nono.clone()),
        ("node", args.node.clone()),
    ];
    let rows = if args.rows.is_empty() { Row::value_variants() } else { &args.rows };
    ensure!(
        args.chart.is_none() || rows.iter().any(|&row| chart::heading(row).is_some()),
        "the chart shows none of these rows. Add one that it does, such as `start`"
    );
    let needs = Needs { peers: &peers, output: args.chart.as_deref(), ..Needs::default() };
    host::within(&args.binary, &needs, || {
        let contenders = sandbox_rows::qualify(&Bench::new(Contender::installed(), None)?)?;
        let mut panels = Vec::new();
        for &row in rows {
            // Each row starts in a new home, so that none inherits another's files.
            let table = row.measure(&Bench::new(contenders.clone(), args.runs)?)?;
            println!("{table}");
            panels.extend(chart::heading(row).map(|heading| (heading, table)));
            // After each row, so that a later one that fails loses nothing.
            if args.chart.is_some() && !panels.is_empty() {
                fs::write(host::OUTPUT, chart::draw(&panels))?;
            }
        }
        Ok(())
    })
}

/// What a row is measured with.
struct Bench {
    world: World,
    contenders: Vec<Contender>,
    runs: Option<u32>,
}

impl Bench {
    fn new(contenders: Vec<Contender>, runs: Option<u32>) -> Result<Self> {
        let mut world = World::of_current_user(Contender::Pinfold.program());
        contender::configure(&mut world)?;
        Ok(Self { world, contenders, runs })
    }

    fn agents(&self) -> Vec<Contender> {
        let is_agent =
            |contender: &Contender| matches!(contender, Contender::Pinfold | Contender::Codex);
        self.contenders.iter().copied().filter(is_agent).collect()
    }
}

impl Row {
    fn measure(self, bench: &Bench) -> Result<Table> {
        let codex = |factor| Target::Better(factor, Against::Codex);
        let fastest = |factor| Target::Better(factor, Against::BestPeer);
        let supervised =
            |factor| Contender::SUPERVISED.map(|way| Target::TimesBare(way, factor)).to_vec();
        let (results, unit, targets) = match self {
            Self::Start => (
                sandbox_rows::start(bench)?,
                Unit::Seconds,
                vec![codex(10.0), fastest(1.4), fastest(2.0)],
            ),
            Self::Large => (sandbox_rows::large(bench)?, Unit::Seconds, vec![codex(4.0)]),
            Self::Work => (sandbox_rows::work(bench)?, Unit::Seconds, vec![Target::NearBare(3.0)]),
            Self::Backends => (sandbox_rows::backends(bench)?, Unit::Seconds, Vec::new()),
            Self::Supervised => (sandbox_rows::supervised(bench)?, Unit::Seconds, supervised(3.0)),
            Self::Compile => (sandbox_rows::compile(bench)?, Unit::Seconds, supervised(1.1)),
            Self::Proxy => (
                network_rows::start(bench)?,
                Unit::Seconds,
                vec![Target::Adds(Contender::WithHost, "a host", 0.001)],
            ),
            Self::Download => (
                network_rows::download(bench)?,
                Unit::Seconds,
                Contender::PROXIED.map(|way| Target::NearRelay(way, 80.0)).to_vec(),
            ),
            Self::Buffers => (network_rows::buffers(bench)?, Unit::Bytes, Vec::new()),
            Self::Connections => (network_rows::connections(bench)?, Unit::Seconds, Vec::new()),
            Self::Turn => (agent_rows::turn(bench)?, Unit::Seconds, vec![codex(8.0)]),
            Self::Command => {
                (agent_rows::command(bench, &bench.agents())?, Unit::Seconds, vec![codex(10.0)])
            }
            Self::Remote => (
                agent_rows::command(bench, &[Contender::Pinfold, Contender::Remote])?,
                Unit::Seconds,
                vec![Target::Adds(Contender::Remote, "a pipe", 0.002)],
            ),
            Self::Snapshot => (
                agent_rows::snapshot(bench)?,
                Unit::Seconds,
                vec![Target::TimesBare(Contender::Pinfold, 2.0)],
            ),
            Self::Long => (thread_rows::long_turn(bench)?, Unit::Seconds, Vec::new()),
            Self::Growth => (thread_rows::long_turn_memory(bench)?, Unit::Bytes, Vec::new()),
            Self::Resume => (thread_rows::resume(bench)?, Unit::Seconds, Vec::new()),
            Self::List => (thread_rows::list(bench)?, Unit::Seconds, Vec::new()),
            Self::Server => (thread_rows::server(bench)?, Unit::Bytes, vec![codex(2.0)]),
            Self::Memory => (agent_rows::memory(bench)?, Unit::Bytes, vec![codex(5.0)]),
            Self::Request => (agent_rows::request(bench)?, Unit::Bytes, vec![codex(2.0)]),
            Self::Screen => (terminal_rows::first_screen(bench)?, Unit::Seconds, vec![codex(10.0)]),
            Self::Idle => {
                (terminal_rows::idle_time(bench)?, Unit::Seconds, vec![Target::AtMost(0.0)])
            }
            Self::Resident => {
                (terminal_rows::idle_memory(bench)?, Unit::Bytes, vec![Target::AtMost(30e6)])
            }
            Self::Echo => (terminal_rows::echo(bench)?, Unit::Seconds, vec![Target::AtMost(0.016)]),
            Self::Binary => (agent_rows::binary(bench)?, Unit::Bytes, vec![codex(8.0)]),
        };
        let value = self.to_possible_value().unwrap_or_default();
        let title =
            format!("{}: {}", value.get_name(), value.get_help().cloned().unwrap_or_default());
        Ok(Table { title, unit, results, targets })
    }
}
