//! The rows about `pinfold exec`, against a scripted model.

use anyhow::{Context, Result, ensure};
use pinfold_testkit::model::{Model, Step};

use super::contender::Contender;
use super::measure::{Results, interleave, peak_memory, time};
use super::{Bench, sandbox_rows};
use xtask::programs::json_lines;

const FURTHER_COMMANDS: usize = 20;

/// Checks that the model's last word came out, and that the turn ended well.
pub fn completed((value, printed): (f64, String)) -> Result<f64> {
    let events = json_lines(&printed)?;
    let answered = events.iter().any(|event| event["item"]["text"] == "done");
    let ended = events.last().is_some_and(|event| event["type"] == "turn.completed");
    ensure!(answered && ended, "the turn did not complete: {printed}");
    Ok(value)
}

/// Runs `rounds` turns of each agent, each against a fresh script.
pub fn turns(
    bench: &Bench,
    agents: &[Contender],
    rounds: u32,
    script: impl Fn() -> Vec<Step>,
    sample: impl Fn(Contender, &Model) -> Result<f64>,
) -> Result<Results> {
    let model = Model::start([]).unchecked();
    interleave(agents, bench.runs.unwrap_or(rounds), |agent| {
        model.restart(script());
        sample(agent, &model)
    })
}

pub fn turn(bench: &Bench) -> Result<Results> {
    turns(bench, &bench.agents(), 50, Vec::new, |agent, model| {
        completed(time(agent.turn(&bench.world, model))?)
    })
}

/// The time from one request to the next, after the first command has set everything up.
pub fn command(bench: &Bench, agents: &[Contender]) -> Result<Results> {
    let numbers = 0..=FURTHER_COMMANDS;
    let script =
        || numbers.clone().map(|n| Step::shell(&format!("echo ran-$(({n} + 100))"))).collect();
    turns(bench, agents, 15, script, |agent, model| {
        completed(time(agent.turn(&bench.world, model))?)?;
        let (requests, results) = (model.requests(), model.results());
        let ran = |n: usize| {
            results.get(n).is_some_and(|text| text.contains(&format!("ran-{}", n + 100)))
        };
        ensure!(numbers.clone().all(ran), "not every command ran: {results:?}");
        let elapsed = requests[FURTHER_COMMANDS + 1].time - requests[1].time;
        Ok(elapsed.as_secs_f64() / FURTHER_COMMANDS as f64)
    })
}

/// What snapshots add to a turn. The round that warms up takes the folder's first one.
pub fn snapshot(bench: &Bench) -> Result<Results> {
    let world = &bench.world;
    sandbox_rows::write_packages(&world.workspace.join("src"), 200, 25)?;
    // An ignored name has the index read. Files younger than the index would slow git down.
    world.host("mkdir build; echo build >> .gitignore; sleep 1; git add .");
    world.host("git -c gc.auto=0 commit -qm more");
    let script = || vec![Step::shell("touch -c absent")];
    turns(bench, &[Contender::Bare, Contender::Pinfold], 15, script, |contender, model| {
        if contender == Contender::Bare {
            return Ok(time(contender.sandbox(world, &["git", "status"]))?.0);
        }
        let with = completed(time(contender.turn(world, model))?)?;
        let large_packs = world.host("find ~/.pinfold/undo -name 'pack-*' -size +4M");
        ensure!(!large_packs.is_empty(), "the turn took no snapshot of the files");
        model.restart(script());
        let mut without = contender.turn(world, model);
        without.args(["-c", "undo=false"]);
        Ok(with - completed(time(without)?)?)
    })
}

pub fn memory(bench: &Bench) -> Result<Results> {
    let print = "yes 0123456789012345678901234567890123456789 | head -c 200000000 && touch printed";
    let arguments = serde_json::json!({ "cmd": print, "yield_time_ms": 30_000 });
    let script = || vec![Step::call("exec_command", &arguments)];
    turns(bench, &bench.agents(), 5, script, |agent, model| {
        let command = agent.turn(&bench.world, model);
        let bytes = completed(peak_memory(command, &["bash", "yes", "head", "touch"])?)?;
        let finished = std::fs::remove_file(bench.world.workspace.join("printed"));
        finished.context("the command did not print everything")?;
        ensure!(
            model.results().concat().contains("0123456789"),
            "the model saw none of the output"
        );
        Ok(bytes)
    })
}

pub fn request(bench: &Bench) -> Result<Results> {
    turns(bench, &bench.agents(), 1, Vec::new, |agent, model| {
        completed(time(agent.turn(&bench.world, model))?)?;
        Ok(model.requests().first().context("no request arrived")?.body.len() as f64)
    })
}

pub fn binary(bench: &Bench) -> Result<Results> {
    interleave(&bench.agents(), 1, |agent| Ok(agent.program().metadata()?.len() as f64))
}
