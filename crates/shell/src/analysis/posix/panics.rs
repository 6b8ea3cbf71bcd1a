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

#[cfg(test)]
mod tests {
    use std::env;
    use std::process::Command;

    use super::super::{is_one_function, parse};
    use crate::analysis::Structure;

    /// It runs itself again, to see what the hook prints.
    #[test]
    fn no_hook_hears_of_a_panic_in_the_parser() {
        const LINE: &str = "$(<<E\n)a=(\nE\n";
        if env::var_os("IS_WATCHED").is_some() {
            assert!(!is_one_function(LINE));
            return assert_eq!(parse(LINE).structure, Structure::Unreadable("the parser failed"));
        }
        let mut again = Command::new(env::current_exe().unwrap());
        let run =
            again.args(["--nocapture", "no_hook_hears"]).env("IS_WATCHED", "1").output().unwrap();
        assert!(
            run.status.success() && !String::from_utf8_lossy(&run.stderr).contains("panicked"),
            "{run:?}"
        );
    }
}
