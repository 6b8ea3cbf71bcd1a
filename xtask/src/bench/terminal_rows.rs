//! The rows about the terminal UI, on a pseudo-terminal behind an emulator.

use std::fs;
use std::thread::sleep;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use pinfold_testkit::Terminal;
use pinfold_testkit::model::{Model, Step};

use super::Bench;
use super::contender::Contender;
use super::measure::{Results, held_bytes, interleave};
use crate::host::process_tree;

const MODEL_NAME: &str = "scripted";
/// The status line says this once the thread has started.
const READY: &str = "no network";
const EARLIER_TURNS: usize = 1000;
const REPLY_LINES: usize = 10_000;
const TIME_TO_SETTLE: Duration = Duration::from_secs(2);

fn start(bench: &Bench, agent: Contender, model: &Model, arguments: &[&str]) -> Terminal {
    let program = [agent.program().display().to_string()].into_iter();
    let words = program.chain(arguments.iter().map(|&word| word.into())).chain(model.flags());
    Terminal::start(&bench.world, &words.collect::<Vec<_>>(), 100, 40)
}

fn send(terminal: &Terminal, prompt: &str) {
    terminal.paste(prompt);
    terminal.press("\r");
}

pub fn first_screen(bench: &Bench) -> Result<Results> {
    let model = Model::start([]);
    interleave(&bench.agents(), bench.runs.unwrap_or(20), |agent| {
        let begun = Instant::now();
        let terminal = start(bench, agent, &model, &[]);
        terminal.wait_for(MODEL_NAME);
        Ok(begun.elapsed().as_secs_f64())
    })
}

/// Samples each agent, by its process id, once it has started and come to rest.
fn at_rest(bench: &Bench, sample: impl Fn(u32) -> f64) -> Result<Results> {
    let model = Model::start([]);
    interleave(&bench.agents(), bench.runs.unwrap_or(3), |agent| {
        let terminal = start(bench, agent, &model, &[]);
        terminal.wait_for(MODEL_NAME);
        sleep(TIME_TO_SETTLE);
        Ok(sample(terminal.pid()))
    })
}

pub fn idle_time(bench: &Bench) -> Result<Results> {
    let seconds = |pids: &[String]| {
        let threads = pids.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/task")));
        let nanoseconds = threads.flatten().filter_map(|thread| {
            let counts = fs::read_to_string(thread.ok()?.path().join("schedstat")).ok()?;
            counts.split(' ').next()?.parse::<u64>().ok()
        });
        nanoseconds.sum::<u64>() as f64 / 1e9
    };
    at_rest(bench, |pid| {
        let pids = &process_tree(&pid.to_string());
        let before = seconds(pids);
        sleep(Duration::from_secs(1));
        (seconds(pids) - before).max(0.0)
    })
}

pub fn idle_memory(bench: &Bench) -> Result<Results> {
    at_rest(bench, |pid| held_bytes(pid, &[]) as f64)
}

/// The slowest echo of each run.
pub fn echo(bench: &Bench) -> Result<Results> {
    let model = Model::start([]);
    let terminal = start(bench, Contender::Pinfold, &model, &[]);
    terminal.wait_for(READY);
    for turn in 0..EARLIER_TURNS {
        let answer = format!("Answer {turn}.");
        model.restart([Step::say(&answer)]);
        send(&terminal, "A question");
        terminal
            .wait_until(&answer, |screen| screen.contains(&answer) && screen.contains("Ask for"));
    }
    drop(terminal);

    let part = "## Part\n\nSome **words** about `code`, and [a link](http://localhost).\n- one\n- two\n\n\
                ```rust\nlet sum = values.iter().sum::<u64>(); // all\n```\n\n";
    let reply = part.repeat(REPLY_LINES / part.lines().count());
    let mut round = 0;
    interleave(&[Contender::Pinfold], bench.runs.unwrap_or(5), |agent| {
        round += 1;
        let end = format!("The end of round {round}.");
        model.restart([Step::say(&format!("{reply}{end}"))]);
        let terminal = start(bench, agent, &model, &["resume", "--last"]);
        terminal.wait_for(READY);
        terminal.press("\x15");
        send(&terminal, "Write at length");
        terminal.wait_for("Type to steer");
        let (mut slowest, mut keys) = (Duration::ZERO, 0);
        while !terminal.screen().contains(&end) {
            for (key, echoes) in [("x", ["› x"; 2]), ("\x7f", ["› Type to", "› Ask for"])] {
                sleep(Duration::from_millis(5));
                let pressed = Instant::now();
                terminal.press(key);
                terminal
                    .wait_until("the echo", |screen| echoes.iter().any(|it| screen.contains(it)));
                (slowest, keys) = (slowest.max(pressed.elapsed()), keys + 1);
            }
        }
        ensure!(keys > 0, "the reply was over before a key was pressed");
        Ok(slowest.as_secs_f64())
    })
}
