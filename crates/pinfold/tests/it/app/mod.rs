//! `pinfold app`, against a scripted model.

mod access;
mod browser;
mod hardship;

use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpStream;
use std::process::Child;

use pinfold_testkit::World;
use pinfold_testkit::model::{KEY_VARIABLE, Model, Step};
use serde_json::{Value, json};

struct Scene {
    app: App,
    world: World,
    model: Model,
}

impl Scene {
    fn new(steps: impl IntoIterator<Item = Step>, flags: &[&str]) -> Self {
        let (world, model) = (world(), Model::start(steps));
        Self { app: App::start(&world, &model, &[&["--no-open"], flags].concat()), world, model }
    }
}

fn world() -> World {
    let mut world = World::new(crate::PINFOLD);
    world.env.insert(KEY_VARIABLE.to_owned(), "scripted".to_owned());
    world
}

fn awaited(cmd: &str) -> Step {
    Step::call("exec_command", json!({ "cmd": cmd, "yield_time_ms": 600_000 }))
}

/// A running `pinfold app`, and a client that speaks to it as its page does.
struct App {
    child: Child,
    link: String,
    /// `127.0.0.1:PORT`
    host: String,
    token: String,
    session: String,
}

struct Reply {
    status: u16,
    head: String,
    body: Value,
}

impl App {
    fn start(world: &World, model: &Model, flags: &[&str]) -> Self {
        Self::of(world.pinfold().arg("app").args(model.flags()).args(flags).spawn().unwrap())
    }

    fn of(mut child: Child) -> Self {
        let link = BufReader::new(child.stdout.as_mut().unwrap()).lines().next().unwrap().unwrap();
        let (host, token) = link.strip_prefix("http://").unwrap().split_once("/#token=").unwrap();
        Self { child, host: host.into(), token: token.into(), session: String::new(), link }
    }

    fn send(&self, request: &str) -> TcpStream {
        let mut stream = TcpStream::connect(&self.host).unwrap();
        stream.write_all(request.as_bytes()).unwrap();
        stream
    }

    fn ask(&self, request: &str) -> Reply {
        let mut text = String::new();
        // A refusal may reset the connection after its answer.
        _ = self.send(request).read_to_string(&mut text);
        let (head, body) = text.split_once("\r\n\r\n").expect("an answer");
        let body = serde_json::from_str(body).unwrap_or_default();
        Reply { status: head[9..12].parse().unwrap(), head: head.to_owned(), body }
    }

    fn request(&self, path: &str, secret: &str, body: impl ToString) -> String {
        let (host, body) = (&self.host, body.to_string());
        format!(
            "POST {path} HTTP/1.1\r\nHost: {host}\r\nOrigin: http://{host}\r\n\
             Authorization: Bearer {secret}\r\nConnection: close\r\nContent-Length: {}\r\n\r\n{body}",
            body.len()
        )
    }

    fn sign_in(&mut self) {
        let reply = self.ask(&self.request("/session", &self.token, ""));
        self.session = reply.body["session"].as_str().unwrap().to_owned();
    }

    fn try_call(&self, call: impl ToString) -> Reply {
        self.ask(&self.request("/call", &self.session, call))
    }

    #[track_caller]
    fn call(&self, call: Value) -> Value {
        let Reply { status, body, .. } = self.try_call(call);
        assert_eq!(status, 200, "{body}");
        body
    }

    /// Opens a new thread with a prompt, and returns its id.
    fn begin(&self, text: &str) -> Value {
        let id = self.call(json!({ "call": "open" }))["id"].take();
        self.call(action(&id, json!({ "do": "say", "text": text, "images": [] })));
        id
    }

    /// The whole of a thread's view, once it is as wanted.
    #[track_caller]
    fn view_when(&self, id: &Value, wanted: impl Fn(&Value) -> bool) -> Value {
        let mut view = Value::Null;
        let came = pinfold_testkit::eventually(|| {
            view = self.call(watch(id))["view"].take();
            wanted(&view)
        });
        assert!(came, "{view}");
        view
    }
}

impl Drop for App {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

fn action(id: &Value, action: Value) -> Value {
    json!({ "call": "thread", "id": id, "action": action })
}

/// As from a page that has seen nothing.
fn watch(id: &Value) -> Value {
    json!({
        "call": "watch", "list": 0, "listed": 10, "thread": id, "load": 0, "revision": 0,
        "rows": 100,
    })
}

/// Whether the scripted model has run out of steps.
fn is_done(view: &Value) -> bool {
    view["working"] == false && view["rows"].to_string().contains(r#""text":"done""#)
}

#[test]
fn an_image_from_the_command_line_goes_with_the_first_message_alone() {
    let (world, model) = (world(), Model::start([]));
    world.write("shot.gif", b"GIF89a\x01\0\x01\0\0\0\0;");
    let mut app = App::start(&world, &model, &["--no-open", "-i", "../shot.gif"]);
    app.sign_in();
    for is_first in [true, false] {
        let view = app.view_when(&app.begin("look"), is_done);
        assert_eq!(view["rows"].to_string().contains("attached with -i"), is_first);
        assert_eq!(model.requests().pop().unwrap().body.contains("data:image/gif"), is_first);
    }
}
