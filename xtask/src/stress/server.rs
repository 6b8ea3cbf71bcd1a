//! One `mcp-server` in front of one `exec-server`, which must not grow with their commands.

use std::fs;

use anyhow::{Context, Result, ensure};
use pinfold_testkit::rpc::Client;
use serde_json::json;

use super::inventory::Inventory;
use super::{Stage, WRITABLE};

/// Each with whether it gets a terminal. They are taken in turn.
const COMMANDS: [(&str, bool); 5] = [
    ("true", false),
    ("true", true),
    ("(true &)", false),
    ("true >../notes/denied", false),
    ("true </dev/tcp/127.0.0.1/$PORT", false),
];
/// After this many commands the hidden file is replaced, so that the next one needs new walls.
/// That stops halfway, since new walls would hide what the old ones had gathered.
const COMMANDS_PER_POLICY: usize = 10;
/// The idle ones of a pool, which end after a while.
const SPARE_THREADS: usize = 4;
/// The supervisor lets this many closed sockets gather before it looks for them.
const UNSWEPT_SOCKETS: usize = 128;

pub fn warm_up(stage: &Stage) -> Result<()> {
    let before = Inventory::take(&[]);
    run(stage, &mut start(stage), COMMANDS.len())?;
    before.comes_back(&[])
}

/// It ends by killing the server.
pub fn commands(stage: &Stage, count: usize) -> Result<()> {
    let mut client = start(stage);
    run(stage, &mut client, COMMANDS.len())?;
    let mut before = Inventory::take(WRITABLE);
    before.add("thread of pinfold", SPARE_THREADS);
    if stage.world.env["PINFOLD_BACKEND"] == "landlock" {
        before.add("descriptor of pinfold", UNSWEPT_SOCKETS);
        before.add("Unix socket", UNSWEPT_SOCKETS);
    }
    run(stage, &mut client, count)?;
    before.comes_back(WRITABLE).context("while it still runs")
}

fn start(stage: &Stage) -> Client {
    let mut command = stage.world.pinfold();
    command.args(["mcp-server", "--executor", "pinfold exec-server"]).args(&stage.flags);
    Client::start(&mut command)
}

fn run(stage: &Stage, client: &mut Client, count: usize) -> Result<()> {
    for (number, (command, tty)) in (1..=count).zip(COMMANDS.iter().cycle()) {
        if number <= count / 2 && number.is_multiple_of(COMMANDS_PER_POLICY) {
            stage.world.write("project/new", "KEY=value\n");
            fs::rename(stage.world.workspace.join("new"), stage.world.workspace.join(".env"))?;
        }
        let cmd = format!("{command}; echo ran-$((0 + {number}))");
        let arguments = json!({ "cmd": cmd, "tty": tty, "yield_time_ms": 60_000 });
        let answer = client
            .try_call("tools/call", json!({ "name": "exec_command", "arguments": arguments }));
        ensure!(answer.to_string().contains(&format!("ran-{number}")), "`{cmd}` gave {answer}");
    }
    Ok(())
}
