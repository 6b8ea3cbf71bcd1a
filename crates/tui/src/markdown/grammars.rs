//! The grammars, of which only a few are held compiled.
//!
//! One's patterns take up to 70 MB, and can be dropped only with all the others'.

use std::cell::RefCell;
use std::rc::Rc;

use syntect::parsing::{Scope, SyntaxSet};

/// Grammars that have met more take no further block.
const MOST_LANGUAGES: usize = 3;

thread_local! {
    static LOADED: RefCell<Option<Rc<Grammars>>> = const { RefCell::new(None) };
}

pub(super) struct Grammars {
    pub set: SyntaxSet,
    pub used: RefCell<Languages>,
}

#[derive(Default)]
pub(super) struct Languages(Vec<[u16; 2]>);

impl Languages {
    /// Says how many there are now.
    pub fn add(&mut self, scope: Scope) -> usize {
        // `source.js.embedded.html` is `source.js`.
        let language = [0, 1].map(|index| scope.atom_at(index));
        if !self.0.contains(&language) {
            self.0.push(language);
        }
        self.0.len()
    }
}

impl Grammars {
    /// Those that are loaded, or new ones if this language would be one too many.
    pub fn with_room_for(language: &str) -> Option<Rc<Self>> {
        let load = || Self { set: two_face::syntax::extra_newlines(), used: RefCell::default() };
        let loaded = LOADED.with_borrow_mut(|it| it.get_or_insert_with(|| load().into()).clone());
        let scope = loaded.set.find_syntax_by_token(language)?.scope;
        if loaded.used.borrow_mut().add(scope) <= MOST_LANGUAGES {
            return Some(loaded);
        }
        drop(loaded);
        unload_grammars();
        Self::with_room_for(language)
    }
}

pub fn grammars_are_loaded() -> bool {
    LOADED.with_borrow(Option::is_some)
}

pub fn unload_grammars() {
    if LOADED.take().is_some() {
        pinfold_process::release_free_memory();
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_fourth_language_frees_the_three_before_it() {
        let first = Rc::downgrade(&Grammars::with_room_for("json").unwrap());
        for language in ["toml", "json", "no such language", "diff"] {
            Grammars::with_room_for(language);
        }
        assert_eq!(first.strong_count(), 1);
        assert!(Grammars::with_room_for("ini").is_some());
        assert_eq!(first.strong_count(), 0);
    }
}
