mod allowing;
mod language;
mod objecting;
mod remembered;

use pinfold_rules::Rules;
use proptest::test_runner::{Config, RngSeed};

fn rules(text: &str) -> Rules {
    Rules::parse("a.rules", text.as_bytes()).unwrap()
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}

fn seeded() -> Config {
    Config { rng_seed: RngSeed::Fixed(6), failure_persistence: None, ..Config::default() }
}
