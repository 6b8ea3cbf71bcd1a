//! `pinfold mcp-server`, under the official SDK and under clients that misbehave.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Stdio};

use pinfold_testkit::clients::Clients;
use pinfold_testkit::{CANARY, Finish, World, eventually, quoted};
use serde_json::{Value, json};

struct Client {
    server: Child,
    answers: BufReader<ChildStdout>,
}

impl Client {
    fn start(world: &World, flags: &[&str]) -> Self {
        let mut command = world.pinfold();
        let mut server =
            command.arg("mcp-server").args(flags).stdin(Stdio::piped()).spawn().unwrap();
        Self { answers: BufReader::new(server.stdout.take().unwrap()), server }
    }

    fn send(&mut self, line: impl std::fmt::Display) {
        self.server.stdin.as_ref().unwrap().write_all(format!("{line}\n").as_bytes()).unwrap();
    }

    fn run(&mut self, id: u32, cmd: &str, yield_time_ms: u32) {
        let arguments = json!({ "cmd": cmd, "yield_time_ms": yield_time_ms });
        let params = json!({ "name": "exec_command", "arguments": arguments });
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": "tools/call", "params": params }));
    }

    fn answer(&mut self) -> Value {
        serde_json::from_str(&(&mut self.answers).lines().next().unwrap().unwrap()).unwrap()
    }
}

#[test]
fn the_official_sdk_calls_the_tools_and_the_sandbox_holds() {
    let Some(clients) = Clients::find() else { return };
    let world = World::new(crate::PINFOLD);
    let mut node = clients.node(&world, include_str!("sdk.mjs"));
    let run = node.arg(&world.program).finish().succeeded();
    assert!(!run.out.contains(CANARY), "{run:?}");
    assert_eq!(std::fs::read_to_string(world.workspace.join("a.txt")).unwrap(), "blue\n");
    assert_eq!(world.tree(&world.outside).len(), 2, "only the folder and its file");
    assert!(eventually(|| world.processes("").is_empty()));
}

#[test]
fn a_bad_message_gets_a_protocol_error_and_the_server_goes_on() {
    let world = World::new(crate::PINFOLD);
    let mut client = Client::start(&world, &[]);
    for (line, code) in [
        ("{nonsense", -32700),
        ("[]", -32600),
        (&"x".repeat(40 << 20), -32600),
        (r#"{"id":1,"method":"resources/list"}"#, -32601),
        (r#"{"id":1,"method":"tools/call","params":{"name":"view_image"}}"#, -32602),
        (r#"{"id":1,"method":"tools/call","params":7}"#, -32602),
    ] {
        client.send(line);
        assert_eq!(client.answer()["error"]["code"], code, "{line:.80}");
    }
    client.send("\r\n{\"id\":\"a\",\"method\":\"ping\"}\r");
    assert_eq!(client.answer(), json!({ "jsonrpc": "2.0", "id": "a", "result": {} }));
}

#[test]
fn a_cancelled_call_ends_its_command_and_no_other() {
    let world = World::new(crate::PINFOLD);
    let mut client = Client::start(&world, &[]);
    client.run(1, "sleep 401", 0);
    client.run(2, "touch up; sleep 402", 600_000);
    client.run(3, "touch never", 600_000);
    client.run(4, "echo fine", 600_000);
    assert_eq!(client.answer()["id"], 1);
    assert!(eventually(|| world.workspace.join("up").exists()));
    for id in [3, 2] {
        client.send(json!({ "method": "notifications/cancelled", "params": { "requestId": id } }));
    }
    let answer = client.answer();
    assert!(answer["id"] == 4 && answer.to_string().contains(r"Output:\nfine"), "{answer}");
    assert!(world.processes("sleep 402").is_empty() && !world.processes("sleep 401").is_empty());
    assert!(!world.workspace.join("never").exists());
}

#[test]
fn a_client_that_vanishes_leaves_no_process_here_or_behind_an_executor() {
    let world = World::new(crate::PINFOLD);
    let far = quoted(&[world.program.to_str().unwrap(), "exec-server"]);
    for flags in [&[][..], &["--executor", &far]] {
        let mut client = Client::start(&world, flags);
        client.run(1, "setsid sleep 400 & sleep 400", 0);
        client.run(2, "trap '' INT TERM; touch up; sleep 400", 600_000);
        assert!(eventually(|| std::fs::remove_file(world.workspace.join("up")).is_ok()));
        drop(client.answers);
        client.server.finish().succeeded();
        assert!(eventually(|| world.processes("").is_empty()));
    }
}

#[test]
fn a_client_that_does_not_read_is_not_read_from() {
    let world = World::new(crate::PINFOLD);
    let mut client = Client::start(&world, &[]);
    client.send(r#"{"id":0,"method":"ping"}"#);
    client.answer();
    let input = client.server.stdin.take().unwrap();
    rustix::io::ioctl_fionbio(&input, true).unwrap();
    let mut sent = 0;
    let is_held_up = (0..20).any(|_| {
        let before = sent;
        while (&input).write(b"{\"id\":1,\"method\":\"tools/list\"}\n").is_ok() && sent < 9000 {
            sent += 1;
        }
        std::thread::sleep(std::time::Duration::from_millis(100));
        sent == before
    });
    assert!(is_held_up && sent < 9000, "{sent}");
    drop(input);
    assert_eq!(client.answers.lines().count(), sent);
    client.server.finish().succeeded();
}
