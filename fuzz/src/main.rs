//! libFuzzer around the target that `PINFOLD_FUZZ_TARGET` names. One program holds them all, since
//! linking takes longer than anything else in a rebuild.
#![no_main]

use std::sync::LazyLock;

use pinfold_fuzz::{TARGETS, Target};

static CHOSEN: LazyLock<Target> = LazyLock::new(|| {
    let wanted = std::env::var("PINFOLD_FUZZ_TARGET").unwrap_or_default();
    let found = TARGETS.iter().find(|(name, _)| *name == wanted);
    found.expect("PINFOLD_FUZZ_TARGET must name a target").1
});

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    CHOSEN(input);
});
