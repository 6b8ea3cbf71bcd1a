//! Catches a panic so that nobody hears of it.
//!
//! The hook runs even for a panic that is caught, and the terminal UI's hook ends the program. This
//! one goes in front of it with the first command line, by when the program has set its own.

use std::cell::Cell;
use std::panic::{self, UnwindSafe};
use std::sync::Once;

thread_local! {
    static IS_CATCHING: Cell<bool> = const { Cell::new(false) };
}

pub(super) fn caught<T>(work: impl FnOnce() -> T + UnwindSafe) -> Option<T> {
    static HOOK: Once = Once::new();
    HOOK.call_once(|| {
        let report = panic::take_hook();
        panic::set_hook(Box::new(move |panic| {
            if !IS_CATCHING.get() {
                report(panic);
            }
        }));
    });
    IS_CATCHING.set(true);
    let result = panic::catch_unwind(work);
    IS_CATCHING.set(false);
    result.ok()
}
