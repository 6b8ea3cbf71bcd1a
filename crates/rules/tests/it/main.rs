mod allowing;
mod language;
mod objecting;
mod remembered;

use pinfold_rules::Rules;

fn rules(text: &str) -> Rules {
    Rules::parse("a.rules", text.as_bytes()).unwrap()
}

fn words(line: &str) -> Vec<String> {
    line.split_whitespace().map(str::to_owned).collect()
}
