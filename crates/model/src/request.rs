//! The next request, kept as bytes that grow only at their end.
//!
//! Adding to it costs the size of what is added and of the item before that, however long the
//! history is, and it is sent without a copy.

use std::mem;

use bytes::{BufMut, Bytes, BytesMut};
use serde_json::Value;

use crate::Preamble;
use crate::ballast::Ballast;
use crate::wire::Wire;

/// Closes the history's list, and the request.
const END: &[u8] = b"]}";

#[derive(Clone, Default)]
pub(crate) struct Request {
    bytes: Bytes,
    /// The length of the preamble's part.
    head: usize,
    /// The length of the items that can no longer change.
    settled: usize,
    /// The next item may merge with it, and takes over its cache point.
    last: Option<Value>,
}

impl Request {
    pub fn bytes(&self) -> Bytes {
        self.bytes.clone()
    }

    pub fn set_preamble(&mut self, wire: &dyn Wire, preamble: &Preamble) {
        let mut head = wire.fixed_fields(preamble).to_string();
        head.pop();
        head += &format!(",\"{}\":[", wire.history_field());
        head.extend(wire.opening_item(preamble).map(|item| item.to_string()));
        let mut bytes = BytesMut::from(head.as_bytes());
        bytes.put_slice(&self.bytes[self.head..][..self.settled]);
        self.head = head.len();
        self.close(wire, bytes);
    }

    pub fn extend(&mut self, wire: &dyn Wire, items: Vec<Value>) {
        let mut bytes = self.reopen();
        for item in items {
            let apart = match &mut self.last {
                Some(last) => wire.merge(last, item),
                None => Some(item),
            };
            if let Some(before) = apart.and_then(|item| self.last.replace(item)) {
                put(&mut bytes, &before);
            }
        }
        self.settled = bytes.len() - self.head;
        self.close(wire, bytes);
    }

    pub fn clear(&mut self, wire: &dyn Wire) {
        let bytes = BytesMut::from(&self.bytes[..self.head]);
        (self.settled, self.last) = (0, None);
        self.close(wire, bytes);
    }

    /// Takes `ballast` out of the history, and tells whether there was any. This reads it all.
    pub fn drop_ballast(&mut self, wire: &dyn Wire, ballast: Ballast) -> bool {
        let settled = &self.bytes[self.head..][..self.settled];
        let list = [b"[", settled.strip_prefix(b",").unwrap_or(settled), b"]"].concat();
        let Ok(mut items) = serde_json::from_slice::<Vec<Value>>(&list) else { return false };
        items.extend(self.last.clone());
        let kept = items.iter().filter_map(|item| ballast.remove_from(item.clone(), wire));
        let kept: Vec<_> = kept.collect();
        let changed = kept != items;
        if changed {
            self.clear(wire);
            self.extend(wire, kept);
        }
        changed
    }

    fn reopen(&mut self) -> BytesMut {
        let mut bytes = BytesMut::from(mem::take(&mut self.bytes));
        bytes.truncate(self.head + self.settled);
        bytes
    }

    fn close(&mut self, wire: &dyn Wire, mut bytes: BytesMut) {
        if let Some(last) = &self.last {
            put(&mut bytes, wire.with_cache_point(last).as_ref().unwrap_or(last));
        }
        bytes.put_slice(END);
        self.bytes = bytes.freeze();
    }
}

fn put(bytes: &mut BytesMut, item: &Value) {
    if !bytes.ends_with(b"[") {
        bytes.put_u8(b',');
    }
    bytes.put_slice(item.to_string().as_bytes());
}
