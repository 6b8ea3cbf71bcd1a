//! What the scripted model does with one request.

use std::time::Duration;

use serde_json::json;

use super::Request;

pub struct Step {
    content: Content,
    headers: Vec<(String, String)>,
    delivery: Delivery,
}

enum Content {
    Reply(Reply),
    Raw { status: u16, content_type: &'static str, body: String },
    Chosen(Box<dyn FnOnce(&Request) -> Step + Send>),
}

pub(super) struct Reply {
    pub outputs: Vec<Output>,
    pub ending: Ending,
    pub usage: Usage,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Ending {
    Finished,
    TokenLimit,
    Paused,
}

pub(super) struct Usage {
    pub input: u64,
    /// A part of `input`.
    pub cached: u64,
    pub output: u64,
}

/// One item of a reply.
pub(super) enum Output {
    Text(String),
    Reasoning(String),
    Search(String),
    Call { name: String, input: String, freeform: bool },
}

#[derive(Clone, Copy)]
pub(super) enum Delivery {
    Whole,
    Slow(Duration),
    Cut,
    Stall,
}

pub(super) struct Answer {
    pub status: u16,
    pub headers: Vec<(String, String)>,
    pub body: String,
    pub delivery: Delivery,
}

impl Step {
    fn new(content: Content) -> Self {
        Self { content, headers: Vec::new(), delivery: Delivery::Whole }
    }

    fn reply(output: Output) -> Self {
        let usage = Usage { input: 10, cached: 0, output: 5 };
        Self::new(Content::Reply(Reply { outputs: vec![output], ending: Ending::Finished, usage }))
    }

    pub fn say(text: &str) -> Self {
        Self::reply(Output::Text(text.to_owned()))
    }

    /// Reasoning with this summary. Its sealed form or signature is `sealed:` and the summary.
    pub fn reason(summary: &str) -> Self {
        Self::reply(Output::Reasoning(summary.to_owned()))
    }

    /// A search that the provider makes itself. The Chat format does not show one.
    pub fn search(query: &str) -> Self {
        Self::reply(Output::Search(query.to_owned()))
    }

    /// Calls a function tool. The arguments are a JSON value, or any text.
    pub fn call(name: &str, arguments: impl ToString) -> Self {
        let (name, input) = (name.to_owned(), arguments.to_string());
        Self::reply(Output::Call { name, input, freeform: false })
    }

    pub fn freeform_call(name: &str, input: &str) -> Self {
        Self::reply(Output::Call { name: name.to_owned(), input: input.to_owned(), freeform: true })
    }

    pub fn shell(cmd: &str) -> Self {
        Self::call("exec_command", json!({ "cmd": cmd }))
    }

    /// Sends a patch with this body, in whichever form the request offers.
    pub fn patch(body: &str) -> Self {
        let patch = format!("*** Begin Patch\n{body}\n*** End Patch\n");
        Self::with(move |request| match request.tool("apply_patch") {
            None => Self::shell(&format!("apply_patch <<'PATCH'\n{patch}PATCH\n")),
            Some(tool) if tool["type"] == "custom" => Self::freeform_call("apply_patch", &patch),
            Some(_) => Self::call("apply_patch", json!({ "input": patch })),
        })
    }

    /// An HTTP error whose message is `scripted` and the code.
    pub fn status(code: u16) -> Self {
        let error =
            json!({ "error": { "type": "scripted", "message": format!("scripted {code}") } });
        Self::raw(code, "application/json", error)
    }

    /// Refuses the request as invalid, in these words.
    pub fn refuse(message: &str) -> Self {
        let error = json!({ "type": "invalid_request_error", "message": message });
        Self::raw(400, "application/json", json!({ "type": "error", "error": error }))
    }

    /// Says that the history does not fit the model's context, as the format's maker does.
    pub fn overflow() -> Self {
        Self::with(|request| Self::refuse(request.format().overflow_message()))
    }

    /// Exactly this body.
    pub fn raw(status: u16, content_type: &'static str, body: impl ToString) -> Self {
        Self::new(Content::Raw { status, content_type, body: body.to_string() })
    }

    /// Chooses the step once the request is known.
    pub fn with(choose: impl FnOnce(&Request) -> Self + Send + 'static) -> Self {
        Self::new(Content::Chosen(Box::new(choose)))
    }

    /// Adds the items of another reply to this one.
    pub fn and(mut self, mut more: Self) -> Self {
        self.reply_mut().outputs.append(&mut more.reply_mut().outputs);
        self
    }

    /// Ends the reply as one that reached its token limit.
    pub fn incomplete(mut self) -> Self {
        self.reply_mut().ending = Ending::TokenLimit;
        self
    }

    /// Ends it with `pause_turn`, which only Messages has. The next step goes on from there.
    pub fn paused(mut self) -> Self {
        self.reply_mut().ending = Ending::Paused;
        self
    }

    /// The tokens that the reply reports, in place of 10 and 5.
    pub fn usage(mut self, input: u64, output: u64) -> Self {
        let usage = &mut self.reply_mut().usage;
        (usage.input, usage.output) = (input, output);
        self
    }

    /// How many of its input tokens were read from the cache.
    pub fn cached(mut self, tokens: u64) -> Self {
        self.reply_mut().usage.cached = tokens;
        self
    }

    /// Waits this long before each event. A text takes about ten.
    pub fn slow(self, pause: Duration) -> Self {
        Self { delivery: Delivery::Slow(pause), ..self }
    }

    pub fn header(mut self, name: &str, value: impl ToString) -> Self {
        self.headers.push((name.to_owned(), value.to_string()));
        self
    }

    pub fn retry_after(self, seconds: u64) -> Self {
        self.header("Retry-After", seconds)
    }

    /// Drops the connection when every item has been sent, but not the end of the reply.
    pub fn cut(self) -> Self {
        Self { delivery: Delivery::Cut, ..self }
    }

    /// Goes silent where [`Step::cut`] would drop the connection.
    pub fn stall(self) -> Self {
        Self { delivery: Delivery::Stall, ..self }
    }

    fn reply_mut(&mut self) -> &mut Reply {
        let Content::Reply(reply) = &mut self.content else {
            panic!("this needs a step made by say, reason, search, call or shell");
        };
        reply
    }

    /// `number` counts requests, and makes the reply's ids unique.
    pub(super) fn answer(self, request: &Request, number: usize) -> Answer {
        let Self { content, mut headers, delivery } = self;
        let (status, content_type, body) = match content {
            Content::Reply(reply) => {
                (200, "text/event-stream", request.format().stream(&reply, number))
            }
            Content::Raw { status, content_type, body } => (status, content_type, body),
            Content::Chosen(choose) => {
                let mut answer = choose(request).answer(request, number);
                answer.headers.extend(headers);
                if !matches!(delivery, Delivery::Whole) {
                    answer.delivery = delivery;
                }
                return answer;
            }
        };
        headers.push(("Content-Type".to_owned(), content_type.to_owned()));
        Answer { status, headers, body, delivery }
    }
}
