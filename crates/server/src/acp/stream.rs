//! One reply's text or reasoning, for a protocol that can add text and never take any back.

#[derive(Debug, PartialEq)]
pub(super) enum Chunk {
    /// It goes on from what the client has. It may be empty.
    More(String),
    /// What the client has is void, and this is the text from its start.
    Anew(String),
}

#[derive(Default)]
pub(super) struct Stream {
    /// What the client has.
    shown: String,
    /// How much of that the current attempt has said too.
    repeated: usize,
    /// How much of that completed items account for. One stream can complete as several.
    confirmed: usize,
}

impl Stream {
    pub fn has_begun(&self) -> bool {
        !self.shown.is_empty()
    }

    pub fn retry(&mut self) {
        self.repeated = 0;
    }

    pub fn preview(&mut self, text: &str) -> Chunk {
        let ahead = &self.shown[self.repeated..];
        if ahead.starts_with(text) {
            self.repeated += text.len();
            return Chunk::More(String::new());
        }
        let more = text.strip_prefix(ahead);
        self.shown.replace_range(self.repeated.., text);
        self.repeated = self.shown.len();
        more.map_or_else(|| Chunk::Anew(self.shown.clone()), |more| Chunk::More(more.to_owned()))
    }

    pub fn complete(&mut self, text: &str) -> Chunk {
        let unconfirmed = &self.shown[self.confirmed..];
        if self.repeated == self.shown.len()
            && let Some(start) = unconfirmed.find(text.trim())
        {
            self.confirmed += start + text.trim().len();
            return Chunk::More(String::new());
        }
        let chunk = match text.trim_start().strip_prefix(unconfirmed.trim_start()) {
            Some(more) => Chunk::More(more.to_owned()),
            None => Chunk::Anew(text.to_owned()),
        };
        *self = Self { shown: text.to_owned(), repeated: text.len(), confirmed: text.len() };
        chunk
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn a_stream_that_completes_as_two_items_is_not_repeated() {
        let mut stream = Stream::default();
        stream.preview("One.\n\nTwo.");
        assert_eq!(stream.complete("One.\n"), Chunk::More(String::new()));
        assert_eq!(stream.complete("Two."), Chunk::More(String::new()));
        assert_eq!(stream.complete("Three."), Chunk::More("Three.".to_owned()));
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(512))]

        #[test]
        fn the_client_ends_with_the_last_attempt_and_restarts_only_if_one_differs(
            attempts in prop::collection::vec(prop::collection::vec("[aé]{1,2}", 0..4), 1..4),
            unstreamed in "[aé]{0,2}",
        ) {
            let whole = attempts[attempts.len() - 1].concat() + &unstreamed;
            prop_assume!(!whole.is_empty());
            let (mut stream, mut chunks) = (Stream::default(), Vec::new());
            for attempt in &attempts {
                stream.retry();
                chunks.extend(attempt.iter().map(|piece| stream.preview(piece)));
            }
            chunks.push(stream.complete(&whole));
            let all_agree = attempts.iter().all(|it| whole.starts_with(&it.concat()));
            prop_assert_eq!(chunks.iter().all(|it| matches!(it, Chunk::More(_))), all_agree);
            let seen = chunks.into_iter().fold(String::new(), |seen, chunk| match chunk {
                Chunk::More(more) => seen + &more,
                Chunk::Anew(text) => text,
            });
            prop_assert_eq!(seen, whole);
        }
    }
}
