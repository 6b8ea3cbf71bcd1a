//! Checks on what an end that is not trusted answers, be it a helper or another machine.

use pinfold_policy::Denial;
use pinfold_process::{Excerpt, MAX_EXCERPT_BYTES};

use crate::{Bytes, Wait};

/// Whether this is no more output than was asked for.
pub(crate) fn fits(output: &Excerpt, wait: Wait) -> bool {
    // A byte that is not UTF-8 becomes a character of three.
    let own_tail = output.tail.strip_suffix(&memory_notice()).unwrap_or(&output.tail);
    let most = 3 * wait.max_output_bytes.min(MAX_EXCERPT_BYTES);
    output.head.len() + own_tail.len() <= most
}

/// Whether these are few and short enough to show.
pub(crate) fn are_few(denials: &[Denial]) -> bool {
    let size = |one: &Denial| one.target.len() + one.rule.len() + one.grant.len();
    denials.len() <= 256 && denials.iter().all(|one| size(one) <= 32 << 10)
}

/// Whether this could be the answer to a search for `limit` paths.
pub(crate) fn are_found_paths(paths: &[String], limit: usize) -> bool {
    paths.len() <= limit && paths.iter().all(|path| path.len() <= 128 << 10)
}

/// What the executor adds to a command's output, once, after a kill for memory.
pub(crate) fn memory_notice() -> String {
    format!("\npinfold: {}\n", pinfold_sandbox::MemoryKills::NOTICE)
}

/// A file's bytes, unless they are more than was asked for.
pub(crate) fn file_within(Bytes(bytes): Bytes, max_bytes: u64) -> Option<Vec<u8>> {
    (bytes.len() as u64 <= max_bytes).then_some(bytes)
}

/// Whether it is about one `host:port`, so that allowing its target cannot open more than that.
pub(crate) fn names_one_host(denial: &pinfold_policy::Denial) -> bool {
    const MAX_BYTES: usize = 1024;
    let (host, port) = pinfold_policy::host_and_port(&denial.target);
    denial.access == pinfold_policy::Attempt::Connect
        && port.is_some()
        && host.chars().all(|c| c.is_ascii_alphanumeric() || "._-:[]".contains(c))
        && [&denial.target, &denial.rule, &denial.grant].iter().all(|it| it.len() <= MAX_BYTES)
}
