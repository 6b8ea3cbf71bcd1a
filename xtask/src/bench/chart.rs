//! Draws a run's main rows as bars.

use super::Row;
use super::contender::Contender;
use super::report::{Table, Unit, quantile};

const WIDTH: usize = 640;
const LINE: usize = 19;
const BARS_START: f64 = 96.0;
const LONGEST_BAR: f64 = 430.0;
// An image cannot tell the colour of the page behind it. These two read on white and on black.
const GREY: &str = "#737b85";
const BLUE: &str = "#2f7de1";

/// What the chart calls a row, if it shows it.
pub fn heading(row: Row) -> Option<&'static str> {
    match row {
        Row::Start => Some("Starting a command in the sandbox"),
        Row::Turn => Some("A turn with one message"),
        Row::Command => Some("Each further command in a turn"),
        Row::Screen => Some("Starting the terminal UI"),
        Row::Memory => Some("Peak memory while a command prints 200 MB"),
        _ => None,
    }
}

pub fn draw(panels: &[(&str, Table)]) -> String {
    let mut shapes = String::new();
    let mut y = 0;
    for (heading, table) in panels {
        y += LINE;
        shapes += &format!("<text x=\"0\" y=\"{y}\" font-weight=\"bold\">{heading}</text>\n");
        let medians = medians(table);
        let (_, longest) = medians[medians.len() - 1];
        let own = medians.iter().find(|(contender, _)| *contender == Contender::Pinfold);
        for &(contender, value) in &medians {
            y += LINE;
            let mut figure = rounded(table.unit, value);
            if let Some((_, own)) = own.filter(|_| contender != Contender::Pinfold) {
                figure += &format!(" ({}×)", two_digits(value / own));
            }
            shapes += &bar(contender, y, value / longest, &figure);
        }
        y += LINE / 2;
    }
    y += LINE;
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" font-family=\"Helvetica, Arial, sans-serif\" \
         font-size=\"13\" fill=\"{GREY}\">\n<title>pinfold beside its peers</title>\n{shapes}\
         <text x=\"0\" y=\"{y}\" font-size=\"12\">Medians; shorter is better. Each group \
         has its own scale.</text>\n</svg>\n",
        height = y + LINE / 2,
    )
}

/// In ascending order, and only of sandboxes.
fn medians(table: &Table) -> Vec<(Contender, f64)> {
    let shown = table.results.iter().filter(|(contender, _)| *contender != Contender::Bare);
    let mut medians: Vec<_> =
        shown.map(|(contender, samples)| (*contender, quantile(samples, 0.5))).collect();
    medians.sort_by(|a, b| a.1.total_cmp(&b.1));
    medians
}

fn bar(contender: Contender, baseline: usize, share: f64, figure: &str) -> String {
    let (style, opacity) = match contender {
        Contender::Pinfold => (format!(" fill=\"{BLUE}\" font-weight=\"bold\""), 1.0),
        _ => (String::new(), 0.6),
    };
    let name = match contender {
        Contender::Codex => "Codex CLI",
        Contender::Bubblewrap => "bubblewrap",
        other => other.name(),
    };
    let length = (share * LONGEST_BAR).max(1.0);
    format!(
        "<g{style}><text x=\"{before}\" y=\"{baseline}\" text-anchor=\"end\">{name}</text>\
         <rect x=\"{BARS_START}\" y=\"{top}\" width=\"{length:.1}\" height=\"13\" \
         opacity=\"{opacity}\"/><text x=\"{after:.1}\" y=\"{baseline}\">{figure}</text></g>\n",
        before = BARS_START - 8.0,
        top = baseline - 11,
        after = BARS_START + length + 6.0,
    )
}

fn rounded(unit: Unit, value: f64) -> String {
    match unit {
        Unit::Seconds => format!("{} ms", two_digits(value * 1e3)),
        Unit::Bytes => format!("{} MB", two_digits(value / 1e6)),
    }
}

fn two_digits(value: f64) -> String {
    format!("{value:.*}", usize::from(value < 9.95))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn bars_are_medians_in_proportion_with_the_shortest_first() {
        let results = vec![
            (Contender::Bare, vec![0.0005]),
            (Contender::Codex, vec![0.01, 0.04, 0.9]),
            (Contender::Pinfold, vec![0.004]),
        ];
        let table = Table { title: String::new(), unit: Unit::Seconds, results, targets: vec![] };
        let svg = draw(&[("Start", table)]);
        let bars: Vec<_> = svg.lines().filter(|line| line.contains("<rect")).collect();
        let wanted = [
            [">pinfold<", "width=\"43.0\"", ">4.0 ms<"],
            [">Codex CLI<", "width=\"430.0\"", ">40 ms (10×)<"],
        ];
        assert_eq!(bars.len(), wanted.len());
        for (bar, parts) in bars.iter().zip(wanted) {
            assert!(parts.iter().all(|part| bar.contains(part)), "{bar}");
        }
    }
}
