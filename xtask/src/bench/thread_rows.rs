//! The rows about long threads, and about many at once.

use std::collections::BTreeSet;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use pinfold_testkit::eventually;
use pinfold_testkit::model::{Model, Step};
use pinfold_testkit::rpc::Client;
use serde_json::json;

use super::Bench;
use super::agent_rows::{completed, turns};
use super::contender::Contender;
use super::measure::{Results, held_bytes, interleave, peak_memory, time};

const LENGTHS: [Contender; 2] = [Contender::ShortTurn, Contender::Pinfold];
const TIMED_CALLS: usize = 100;
const THREADS: usize = 100;

fn calls(contender: Contender) -> usize {
    if contender == Contender::ShortTurn { TIMED_CALLS } else { 1_000 }
}

fn script(calls: usize) -> impl Iterator<Item = Step> {
    (0..=calls).map(|n| Step::shell(&format!("echo ran-$(({n} + 100))")))
}

/// The time from one request to the next, over a turn's last calls.
pub fn long_turn(bench: &Bench) -> Result<Results> {
    turns(bench, &LENGTHS, 5, Vec::new, |contender, model| {
        let calls = calls(contender);
        model.restart(script(calls));
        completed(time(contender.turn(&bench.world, model))?)?;
        let requests = model.requests();
        let elapsed = requests[calls + 1].time - requests[calls + 1 - TIMED_CALLS].time;
        Ok(elapsed.as_secs_f64() / TIMED_CALLS as f64)
    })
}

pub fn long_turn_memory(bench: &Bench) -> Result<Results> {
    turns(bench, &LENGTHS, 3, Vec::new, |contender, model| {
        model.restart(script(calls(contender)));
        completed(peak_memory(contender.turn(&bench.world, model), &["bash"])?)
    })
}

/// The file of a real thread whose one turn printed 40 kB.
fn one_thread(bench: &Bench) -> Result<PathBuf> {
    let model = Model::start([Step::shell("seq 8000")]);
    completed(time(Contender::Pinfold.turn(&bench.world, &model))?)?;
    Ok(bench.world.host("printf %s ~/.pinfold/threads/*/*").into())
}

/// A turn on a thread of 100 MB, whose last 100,000 tokens are live.
pub fn resume(bench: &Bench) -> Result<Results> {
    let path = one_thread(bench)?;
    let text = fs::read_to_string(&path)?;
    let (header, turn) = text.split_once('\n').context("the thread has no header")?;
    let stretch = format!(
        "{}\n{}",
        json!({ "compacted": { "summary": "notes", "kept": 0 } }),
        turn.repeat(10)
    );
    fs::write(&path, format!("{header}\n{}", stretch.repeat(100_000_000 / stretch.len())))?;
    turns(bench, &[Contender::Bare, Contender::Pinfold], 15, Vec::new, |contender, model| {
        if contender == Contender::Bare {
            let read = ["sh", "-c", "cat ~/.pinfold/threads/*/* > /dev/null"];
            return Ok(time(contender.sandbox(&bench.world, &read))?.0);
        }
        let mut command = bench.world.command(contender.program());
        command.args(["exec", "--json", "resume", "--last", "go"]).args(model.flags());
        let seconds = completed(time(command)?)?;
        ensure!(model.results().len() == 10, "the live context was not sent");
        Ok(seconds)
    })
}

pub fn list(bench: &Bench) -> Result<Results> {
    let path = one_thread(bench)?;
    for n in 1..10_000 {
        let name = format!("00000000-0000-7000-8000-{n:012}.jsonl");
        fs::hard_link(&path, path.with_file_name(name))?;
    }
    interleave(&[Contender::Bare, Contender::Pinfold], bench.runs.unwrap_or(20), |contender| {
        let line = match contender {
            Contender::Bare => "ls -t ~/.pinfold/threads/* | head -n 20",
            _ => "pinfold threads",
        };
        let (seconds, printed) = time(Contender::Bare.sandbox(&bench.world, &["sh", "-c", line]))?;
        ensure!(printed.lines().count() == 20, "the list is wrong: {printed}");
        Ok(seconds)
    })
}

/// The memory of an app server's processes while each of its threads has a command running.
pub fn server(bench: &Bench) -> Result<Results> {
    // Each thread's prompt is its command, and its answer is the command's last line.
    let reply = |_| {
        Step::with(|request| match request.tool_results().pop() {
            Some(result) => Step::say(result.lines().last().unwrap_or_default()),
            None => {
                let cmd = request.user_texts().pop();
                Step::call("exec_command", json!({ "cmd": cmd, "yield_time_ms": 30_000 }))
            }
        })
    };
    let script = || (0..2 * THREADS).map(reply).collect();
    turns(bench, &bench.agents(), 2, script, |agent, model| {
        let world = &bench.world;
        world.host("rm -rf up go; mkdir up");
        let mut client =
            Client::start(world.command(agent.program()).args(model.flags()).arg("app-server"));
        client.call("initialize", json!({ "clientInfo": { "name": "bench", "version": "1" } }));
        client.send(json!({ "method": "initialized" }));
        let settings = json!({ "sandbox": "workspace-write", "approvalPolicy": "never" });
        let start = |_| client.call("thread/start", settings.clone())["thread"]["id"].take();
        let threads: Vec<_> = (0..THREADS).map(start).collect();
        for thread in &threads {
            let text =
                format!("touch up/{thread}; until [ -e go ]; do sleep 1; done; echo {thread}");
            client.call(
                "turn/start",
                json!({ "threadId": thread, "input": [{ "type": "text", "text": text }] }),
            );
        }
        let are_up =
            || fs::read_dir(world.workspace.join("up")).is_ok_and(|it| it.count() == THREADS);
        // A server waits for a client that does not read.
        let listen = || client.try_call("none", json!({})).is_object() && are_up();
        ensure!(eventually(listen), "not every thread's command started");
        let bytes = held_bytes(client.server.id(), &["bash", "sleep"]);

        world.host("touch go");
        (0..THREADS).for_each(|_| drop(client.next("turn/completed")));
        let completed = client.heard.iter().filter(|it| it["method"] == "item/completed");
        let own =
            completed.map(|it| &it["params"]).filter(|it| it["item"]["text"] == it["threadId"]);
        let answered: BTreeSet<_> = own.map(|it| it["threadId"].to_string()).collect();
        ensure!(answered.len() == THREADS, "only {} threads got their own answer", answered.len());
        Ok(bytes as f64)
    })
}
