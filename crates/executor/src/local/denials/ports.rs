//! Finds the loopback ports that a command says it could not connect to.

#[rustfmt::skip]
const FAILURES: [&str; 7] = [
    "refused", "failed to connect", "unable to connect", "not connect", "n't connect",
    "n't reach", "connect call failed",
];
const LOOPBACK: [&str; 3] = ["localhost", "127.0.0.1", "0.0.0.0"];

pub(super) fn find(output: &str) -> impl Iterator<Item = u16> {
    output.lines().filter_map(|line| {
        let line = line.to_ascii_lowercase();
        FAILURES.iter().any(|words| line.contains(words)).then(|| port_in(&line))?
    })
}

/// The number after a loopback host, with only punctuation or the word `port` in between.
fn port_in(line: &str) -> Option<u16> {
    let line = line.replace("::1", " localhost ");
    let words = line.split(|c: char| !c.is_alphanumeric() && !".-".contains(c));
    let words = words.map(|word| word.trim_end_matches('.'));
    let words = words.filter(|word| !["", "port"].contains(word));
    let mut pairs = words.clone().zip(words.skip(1));
    pairs.find_map(|(host, port)| LOOPBACK.contains(&host).then(|| port.parse().ok())?)
}
