//! Takes samples fairly.

use std::fs::{self, File};
use std::io::{self, Seek};
use std::process::{Child, Command, ExitStatus};
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};

use super::contender::Contender;
use crate::host::process_tree;

/// Each contender's samples, in ascending order.
pub type Results = Vec<(Contender, Vec<f64>)>;

/// After a round to warm up, runs `rounds` more. The order changes from round to round, so that
/// no contender always pays for what another leaves the kernel to clean up.
pub fn interleave(
    contenders: &[Contender],
    rounds: u32,
    mut sample: impl FnMut(Contender) -> Result<f64>,
) -> Result<Results> {
    let mut results: Results =
        contenders.iter().map(|&contender| (contender, Vec::new())).collect();
    let mut order: Vec<_> = (0..contenders.len()).collect();
    let mut random = fastrand::Rng::with_seed(1);
    for round in 0..=rounds {
        random.shuffle(&mut order);
        for &index in &order {
            let (contender, samples) = &mut results[index];
            let value =
                sample(*contender).with_context(|| format!("measuring {}", contender.name()))?;
            samples.extend((round > 0).then_some(value));
        }
    }
    results.iter_mut().for_each(|(_, samples)| samples.sort_by(f64::total_cmp));
    Ok(results)
}

/// Runs a command that must succeed. Returns the seconds that it took and what it printed.
pub fn time(command: Command) -> Result<(f64, String)> {
    watch(command, Child::wait)
}

/// As [`time`], with the most memory that its processes held instead of the seconds.
///
/// That is the sum of each live process's peak resident size, leaving out those named in `except`.
pub fn peak_memory(command: Command, except: &[&str]) -> Result<(f64, String)> {
    let mut peak: u64 = 0;
    let (_, printed) = watch(command, |child| {
        loop {
            peak = peak.max(sizes(child.id(), "VmHWM:", except).sum());
            if let Some(status) = child.try_wait()? {
                return Ok(status);
            }
            thread::sleep(Duration::from_millis(2));
        }
    })?;
    Ok((peak as f64, printed))
}

/// Output goes to files, so that the clock stops when the program ends and not its last child.
fn watch(
    mut command: Command,
    wait: impl FnOnce(&mut Child) -> io::Result<ExitStatus>,
) -> Result<(f64, String)> {
    let (stdout, stderr) = (tempfile::tempfile_in("/tmp")?, tempfile::tempfile_in("/tmp")?);
    command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
    let start = Instant::now();
    let status = wait(&mut command.spawn()?)?;
    let seconds = start.elapsed().as_secs_f64();
    let text = |mut file: File| file.rewind().and_then(|()| io::read_to_string(file));
    ensure!(status.success(), "it ended with {status}: {}", text(stderr)?.trim());
    Ok((seconds, text(stdout)?))
}

/// What a tree of one program's processes holds now. The program's own pages are shared between
/// them, so those count once.
pub fn held_bytes(pid: u32, except: &[&str]) -> u64 {
    let mapped = sizes(pid, "RssFile:", except).max().unwrap_or(0);
    mapped + sizes(pid, "RssAnon:", except).chain(sizes(pid, "RssShmem:", except)).sum::<u64>()
}

/// One size from the status of each process in a tree, but for those named in `except`.
fn sizes(pid: u32, size: &str, except: &[&str]) -> impl Iterator<Item = u64> {
    let kib = move |pid: String| {
        let status = fs::read_to_string(format!("/proc/{pid}/status")).ok()?;
        let field = |name| {
            status.lines().find_map(|line| line.strip_prefix(name)?.split_whitespace().next())
        };
        field(size)
            .filter(|_| field("Name:").is_some_and(|name| !except.contains(&name)))?
            .parse::<u64>()
            .ok()
    };
    process_tree(&pid.to_string()).into_iter().filter_map(kib).map(|kib| kib * 1024)
}
