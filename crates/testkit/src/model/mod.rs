//! A scripted model on loopback that streams the format which a request's path asks for.
//!
//! It refuses a history that a real endpoint would. Benchmarks time agents against it, so when
//! [`Model::unchecked`] it parses nothing that a step does not ask for.

mod chat;
mod format;
mod messages;
mod request;
mod responses;
mod rules;
mod step;

use std::collections::VecDeque;
use std::io::{self, BufReader, Write};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread;

use serde_json::json;

pub use format::Format;
pub use request::Request;
pub use step::Step;
use step::{Answer, Delivery};

/// The variable in which [`Model::flags`] makes an agent look for its key.
pub const KEY_VARIABLE: &str = "SCRIPTED_API_KEY";

/// Answers each request with the next step, and with "done" once the steps run out.
pub struct Model {
    address: SocketAddr,
    format: Format,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    script: Mutex<Script>,
    stopped: AtomicBool,
    unchecked: AtomicBool,
}

#[derive(Default)]
struct Script {
    steps: VecDeque<Step>,
    requests: Vec<Request>,
}

impl Model {
    pub fn start(steps: impl IntoIterator<Item = Step>) -> Self {
        // Wine can miscount when two threads start Winsock at once, and then no socket works.
        static SOCKETS: std::sync::Once = std::sync::Once::new();
        let bind = || TcpListener::bind("127.0.0.1:0");
        SOCKETS.call_once(|| drop(bind()));
        let listener = bind().expect("listen on loopback");
        let address = listener.local_addr().expect("the listener's address");
        let model = Self { address, format: Format::Responses, shared: Arc::default() };
        model.restart(steps);
        let shared = Arc::clone(&model.shared);
        thread::spawn(move || {
            for (number, connection) in listener.incoming().flatten().enumerate() {
                if shared.stopped.load(Ordering::Relaxed) {
                    break;
                }
                let shared = Arc::clone(&shared);
                thread::spawn(move || shared.serve(&connection, number));
            }
        });
        model
    }

    /// Makes [`Model::flags`] choose this format in place of Responses.
    pub fn speaking(mut self, format: Format) -> Self {
        self.format = format;
        self
    }

    /// Takes any history, which spares it from parsing each request.
    pub fn unchecked(self) -> Self {
        self.shared.unchecked.store(true, Ordering::Relaxed);
        self
    }

    /// Replaces the steps and forgets the requests, keeping the address.
    pub fn restart(&self, steps: impl IntoIterator<Item = Step>) {
        *self.shared.script() = Script { steps: steps.into_iter().collect(), requests: Vec::new() };
    }

    /// The `base_url`, with its `/v1`.
    pub fn url(&self) -> String {
        format!("http://{}/v1", self.address)
    }

    /// The flags that point `pinfold exec` or `codex exec` at this model.
    pub fn flags(&self) -> Vec<String> {
        let provider = |key: &str, value: &str| format!("model_providers.scripted.{key}={value:?}");
        let settings = [
            r#"model="scripted""#.to_owned(),
            r#"model_provider="scripted""#.to_owned(),
            provider("name", "scripted"),
            provider("base_url", &self.url()),
            provider("wire_api", self.format.name()),
            provider("env_key", KEY_VARIABLE),
        ];
        settings.into_iter().flat_map(|setting| ["-c".to_owned(), setting]).collect()
    }

    /// Every request for a reply so far, oldest first.
    pub fn requests(&self) -> Vec<Request> {
        self.shared.script().requests.clone()
    }

    /// What the tools answered, according to the newest request.
    pub fn results(&self) -> Vec<String> {
        self.shared.script().requests.last().map(Request::tool_results).unwrap_or_default()
    }
}

impl Drop for Model {
    fn drop(&mut self) {
        self.shared.stopped.store(true, Ordering::Relaxed);
        // Wakes the thread that accepts, which then closes the port.
        let _ = TcpStream::connect(self.address);
    }
}

impl Shared {
    fn script(&self) -> MutexGuard<'_, Script> {
        self.script.lock().expect("a step panicked")
    }

    fn serve(&self, mut connection: &TcpStream, number: usize) -> io::Result<()> {
        connection.set_nodelay(true)?;
        let mut reader = BufReader::with_capacity(64 * 1024, connection);
        while let Some(request) = Request::read(&mut reader, number)? {
            let Answer { status, headers, body, delivery } = self.answer(request);
            let mut head = format!("HTTP/1.1 {status} Scripted\r\n");
            for (name, value) in headers {
                head += &format!("{name}: {value}\r\n");
            }
            head += &format!("Content-Length: {}\r\n\r\n", body.len());
            let sent = match delivery {
                Delivery::Whole => &body[..],
                Delivery::Slow(_) => "",
                Delivery::Cut | Delivery::Stall => format::all_but_last_event(&body),
            };
            connection.write_all((head + sent).as_bytes())?;
            match delivery {
                Delivery::Whole => {}
                Delivery::Slow(pause) => {
                    for event in body.split_inclusive("\n\n") {
                        thread::sleep(pause);
                        connection.write_all(event.as_bytes())?;
                    }
                }
                Delivery::Cut => break,
                Delivery::Stall => return io::copy(&mut reader, &mut io::sink()).map(drop),
            }
        }
        Ok(())
    }

    fn answer(&self, request: Request) -> Answer {
        if request.method == "GET" && request.path().ends_with("/models") {
            let listing = json!({ "data": [{ "id": "scripted" }, { "id": "scripted-mini" }] });
            return Step::raw(200, "application/json", listing).answer(&request, 0);
        }
        if request.method != "POST" || Format::at(request.path()).is_none() {
            return Step::status(404).answer(&request, 0);
        }
        let is_checked = !self.unchecked.load(Ordering::Relaxed);
        let objection = is_checked.then(|| rules::check(&request).err()).flatten();
        let (step, number) = {
            let mut script = self.script();
            script.requests.push(request.clone());
            let step = objection.map(|why| Step::refuse(&why)).or_else(|| script.steps.pop_front());
            (step, script.requests.len())
        };
        step.unwrap_or_else(|| Step::say("done")).answer(&request, number)
    }
}
