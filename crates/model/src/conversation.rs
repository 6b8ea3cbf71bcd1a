//! A history that is always a valid request.

use std::collections::HashSet;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::mem;

use bytes::Bytes;
use serde_json::{Map, json};

use crate::ballast::Ballast;
use crate::error::{Failure, Kind};
use crate::request::Request;
use crate::wire::{Ending, Piece, Response};
use crate::{Client, Content, Echo, Entry, Input, Part, Preamble, Reply, ReplyStream};
use crate::{ToolCall, ToolResult};

const MAX_REQUEST_MIB: usize = 256;
const MAX_CALLS_IN_A_REPLY: usize = 256;
/// The longest tool name that providers take.
const MAX_NAME_BYTES: usize = 64;
const NO_RESULT: &str = "The call was interrupted, and its result is not known.";

pub struct Conversation {
    pub(crate) client: Client,
    request: Request,
    call_ids: HashSet<String>,
    /// For each call that still lacks a result, the one that it gets if no other comes.
    unanswered: Vec<ToolResult>,
}

impl Conversation {
    pub fn new(client: Client, preamble: &Preamble) -> Self {
        let (request, call_ids, unanswered) = Default::default();
        let mut conversation = Self { client, request, call_ids, unanswered };
        conversation.set_preamble(preamble);
        conversation
    }

    pub fn client(&self) -> &Client {
        &self.client
    }

    /// Keeps the history. The provider's prompt cache misses once.
    pub fn set_preamble(&mut self, preamble: &Preamble) {
        self.request.set_preamble(&*self.client.wire, preamble);
    }

    /// Forgets the history, and keeps the preamble.
    pub fn clear(&mut self) {
        self.request.clear(&*self.client.wire);
        self.unanswered.clear();
    }

    /// Adds an entry, which may come from another model or format.
    ///
    /// A call that it leaves without a result gets one that says so, and a result without its
    /// call is dropped.
    pub fn push(&mut self, entry: Entry) {
        let wire = self.client.wire.clone();
        let mut results = mem::take(&mut self.unanswered);
        let items = match entry {
            Entry::User(mut inputs) => {
                inputs.retain(|input| !matches!(input, Input::Text(text) if is_blank(text)));
                if inputs.is_empty() { Vec::new() } else { wire.user(inputs) }
            }
            Entry::Reply(parts) => wire.reply(self.pieces(parts)),
            Entry::Results(given) => {
                for mut result in given {
                    self.adapt_id(&mut result.call_id);
                    if let Some(slot) = results.iter_mut().find(|r| r.call_id == result.call_id) {
                        *slot = ToolResult { freeform: slot.freeform, ..result };
                    }
                }
                Vec::new()
            }
        };
        let mut all = if results.is_empty() { Vec::new() } else { wire.results(results) };
        all.extend(items);
        self.request.extend(&*wire, all);
    }

    /// Asks for the next reply.
    pub fn ask(&mut self) -> ReplyStream<'_> {
        if !self.unanswered.is_empty() {
            self.push(Entry::Results(Vec::new()));
        }
        ReplyStream::new(self)
    }

    /// What this model can take of a reply.
    fn pieces(&mut self, parts: Vec<Part>) -> Vec<Piece> {
        let mut pieces = Vec::new();
        for Part { mut content, echo } in parts {
            let echo = echo.filter(|echo| echo.maker == self.client.maker).map(|echo| echo.fields);
            match &mut content {
                Content::Call(call) => self.note_call(call),
                Content::Text(_) => {}
                _ if echo.is_none() => continue,
                _ => {}
            }
            pieces.push(Piece { content, echo: echo.unwrap_or_default() });
        }
        pieces
    }

    fn note_call(&mut self, call: &mut ToolCall) {
        if call.freeform && !self.client.wire.takes_freeform_calls() {
            (call.input, call.freeform) = (json!({ "input": call.input }).to_string(), false);
        }
        *call = well_formed(call);
        self.call_ids.insert(call.id.clone());
        self.adapt_id(&mut call.id);
        let (call_id, freeform) = (call.id.clone(), call.freeform);
        self.unanswered.push(ToolResult { call_id, freeform, text: NO_RESULT.into(), image: None });
    }

    /// A call and its result get the same stand-in for an id that the format refuses.
    fn adapt_id(&self, id: &mut String) {
        if !self.client.wire.takes_call_id(id) {
            let hash = BuildHasherDefault::<DefaultHasher>::default().hash_one(&*id);
            *id = format!("call_{hash:016x}");
        }
    }

    pub(crate) fn drop_ballast(&mut self, ballast: Ballast) -> bool {
        self.request.drop_ballast(&*self.client.wire, ballast)
    }

    /// The request, which ends with what the model has said of a reply that it paused.
    pub(crate) fn request(&self, paused: &[Piece]) -> Result<Bytes, Failure> {
        let mut bytes = self.request.bytes();
        if !paused.is_empty() {
            let (mut request, wire) = (self.request.clone(), &*self.client.wire);
            request.extend(wire, wire.reply(paused.to_vec()));
            bytes = request.bytes();
        }
        if bytes.len() > MAX_REQUEST_MIB << 20 {
            let what = format!("was not asked, since the history passed {MAX_REQUEST_MIB} MiB");
            return Err(Failure::overflow(what));
        }
        Ok(bytes)
    }

    /// Records a reply in a form that providers take back, and returns it for acting on.
    pub(crate) fn accept(&mut self, response: Response) -> Result<Reply, Failure> {
        let Response { mut pieces, usage, ending, context_tokens } = response;
        let is_call = |piece: &&Piece| matches!(piece.content, Content::Call(_));
        if pieces.iter().filter(is_call).count() > MAX_CALLS_IN_A_REPLY {
            let what = format!("sent more than {MAX_CALLS_IN_A_REPLY} tool calls in one reply");
            return Err(Failure::new(Kind::Final, what));
        }
        let cut_short = if let Ending::CutShort(reason) = ending { Some(reason) } else { None };
        if cut_short.is_some() {
            // A call may be missing its end, and an id would refer to the parts that go.
            pieces.retain(|piece| matches!(piece.content, Content::Text(_)));
            pieces.iter_mut().for_each(|piece| piece.echo.clear());
        }
        let (mut parts, mut recorded) = (Vec::new(), Vec::new());
        for Piece { mut content, echo: fields } in pieces {
            let valid = match &mut content {
                Content::Call(call) => {
                    self.make_id_unique(&mut call.id);
                    Content::Call(well_formed(call))
                }
                other => other.clone(),
            };
            let maker = self.client.maker.clone();
            let echo = (!fields.is_empty()).then_some(Echo { maker, fields });
            recorded.push(Part { content: valid, echo: echo.clone() });
            parts.push(Part { content, echo });
        }
        // Reasoning is refused unless what it led to follows it.
        while recorded.pop_if(|part| matches!(part.content, Content::Reasoning(_))).is_some() {}
        let recorded = Entry::Reply(recorded);
        self.push(recorded.clone());
        Ok(Reply { parts, recorded, usage, context_tokens: context_tokens.unwrap_or(0), cut_short })
    }

    fn make_id_unique(&mut self, id: &mut String) {
        while id.is_empty() || !self.call_ids.insert(id.clone()) {
            *id = format!("call_{:016x}", fastrand::u64(..));
        }
    }
}

pub(crate) fn is_blank(text: &str) -> bool {
    text.trim().is_empty()
}

/// The call without whatever would make a provider reject every later request.
fn well_formed(call: &ToolCall) -> ToolCall {
    let is_allowed = |c: &char| c.is_ascii_alphanumeric() || matches!(c, '_' | '-');
    let name: String = call.name.chars().filter(is_allowed).take(MAX_NAME_BYTES).collect();
    let is_valid = call.freeform || serde_json::from_str::<Map<_, _>>(&call.input).is_ok();
    ToolCall {
        id: call.id.clone(),
        name: if name.is_empty() { "unnamed".to_owned() } else { name },
        input: if is_valid { call.input.clone() } else { "{}".to_owned() },
        freeform: call.freeform,
    }
}
