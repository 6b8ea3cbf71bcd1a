//! A JSON-RPC client for a server on stdio, which keeps everything that it hears.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use serde_json::{Value, json};

use crate::run::PATIENCE;

pub struct Client {
    pub server: Child,
    lines: Receiver<String>,
    /// Every message from the server so far. An answer also names its request's method, in `to`.
    pub heard: Vec<Value>,
    /// The method of each request, by its id.
    asked: Vec<String>,
}

impl Client {
    /// It reads only as fast as the test listens.
    pub fn start(command: &mut Command) -> Self {
        let piped = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::inherit());
        let mut server = piped.spawn().unwrap();
        let (sender, lines) = mpsc::sync_channel(0);
        let output = BufReader::new(server.stdout.take().unwrap());
        thread::spawn(move || {
            output.lines().map_while(Result::ok).try_for_each(|it| sender.send(it))
        });
        Self { server, lines, heard: Vec::new(), asked: Vec::new() }
    }

    pub fn send(&mut self, line: impl ToString) {
        self.server
            .stdin
            .as_ref()
            .unwrap()
            .write_all((line.to_string() + "\n").as_bytes())
            .unwrap();
    }

    /// Sends a request, and returns its id.
    pub fn ask(&mut self, method: &str, params: Value) -> usize {
        let id = self.asked.len();
        self.asked.push(method.to_owned());
        self.send(json!({ "jsonrpc": "2.0", "id": id, "method": method, "params": params }));
        id
    }

    /// The whole answer to a request.
    #[track_caller]
    pub fn try_call(&mut self, method: &str, params: Value) -> Value {
        let id = self.ask(method, params);
        self.until(|message| message["id"] == id && message["to"] == method)
    }

    /// The result of a request, which must succeed.
    #[track_caller]
    pub fn call(&mut self, method: &str, params: Value) -> Value {
        let answer = self.try_call(method, params);
        answer.get("result").unwrap_or_else(|| panic!("{answer}")).clone()
    }

    /// The next request or notification with this method.
    #[track_caller]
    pub fn next(&mut self, method: &str) -> Value {
        self.until(|message| message["method"] == method)
    }

    #[track_caller]
    pub fn until(&mut self, mut wanted: impl FnMut(&Value) -> bool) -> Value {
        loop {
            let Ok(line) = self.lines.recv_timeout(PATIENCE) else {
                panic!("it did not come; last heard: {:#?}", self.heard.rchunks(8).next());
            };
            let mut message: Value = serde_json::from_str(&line).unwrap();
            let request = message["id"].as_u64().filter(|_| message.get("method").is_none());
            if let Some(method) = request.and_then(|id| self.asked.get(id as usize)) {
                message["to"] = method.as_str().into();
            }
            self.heard.push(message.clone());
            if wanted(&message) {
                return message;
            }
        }
    }
}

impl Drop for Client {
    fn drop(&mut self) {
        _ = self.server.kill();
        _ = self.server.wait();
    }
}
