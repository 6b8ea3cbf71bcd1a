//! Has the canary try a backend once for each release of pinfold and of the kernel.
//!
//! A start has to stay cheap, so what is remembered is only the name of an empty file. Where none
//! can be made, there is no trial: it would triple every start, and `doctor` still has it.

use std::io;
use std::path::Path;

use pinfold_policy::Policy;
use rustix::fs::{Access, Mode, OFlags};

use super::programs::trusted_search_path;
use crate::doctor::Probe;
use crate::linux::plan::{BACKENDS, Facility};
use crate::{Options, Refusal, canary, folders, no_links};

/// The backends that let something through. One that does not start is left to say so itself.
pub(super) fn failures(policy: &Policy, options: &Options) -> Vec<(Facility, Refusal)> {
    let Some(folder) = policy.cache_folder().and_then(|it| it.to_native().ok()) else {
        return Vec::new();
    };
    let record = folder.join(format!(
        "canary-{}-{}-{}",
        options.backend.map_or("auto", |backend| backend.name()),
        env!("CARGO_PKG_VERSION"),
        rustix::system::uname().release().to_string_lossy().replace('/', "-"),
    ));
    if rustix::fs::access(&record, Access::EXISTS).is_ok() {
        return Vec::new();
    }
    try_and_remember(policy, options, &folder, &record).unwrap_or_default()
}

#[cold]
fn try_and_remember(
    policy: &Policy,
    options: &Options,
    folder: &Path,
    record: &Path,
) -> io::Result<Vec<(Facility, Refusal)>> {
    folders::make_all(folder, Mode::RWXU)?;
    rustix::fs::access(folder, Access::WRITE_OK)?;
    let (program, search_path) = (std::env::current_exe()?, trusted_search_path(policy));
    let mut failures = Vec::new();
    for backend in BACKENDS.into_iter().filter(|it| options.backend.is_none_or(|own| own == *it)) {
        match Probe::of(backend).run(&program, Some(&search_path)) {
            Ok(()) => break,
            Err(refusal) if canary::found_an_escape(&refusal) => {
                failures.push((Facility::Backend(backend), refusal))
            }
            Err(_) => {}
        }
    }
    if failures.is_empty() {
        no_links::open(record, OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL, Mode::RUSR)?;
    }
    Ok(failures)
}
