//! Prints one row's figures, and judges them.

use std::fmt;

use super::contender::Contender;
use super::measure::Results;

pub struct Table {
    pub title: String,
    pub unit: Unit,
    pub results: Results,
    pub targets: Vec<Target>,
}

#[derive(Clone, Copy)]
pub enum Unit {
    Seconds,
    Bytes,
}

#[derive(Clone, Copy)]
pub enum Target {
    /// The other takes at least this many times as much as pinfold.
    Better(f64, Against),
    /// pinfold takes at most this many percent more than no sandbox.
    NearBare(f64),
    /// That contender takes at most this many times as long as no sandbox.
    TimesBare(Contender, f64),
    /// That contender, which differs by the thing named, adds less than this to pinfold's figure.
    Adds(Contender, &'static str, f64),
    /// That contender has at least this many percent of a plain relay's speed.
    NearRelay(Contender, f64),
    /// pinfold takes no more than this.
    AtMost(f64),
}

#[derive(Clone, Copy)]
pub enum Against {
    Codex,
    BestPeer,
}

impl Unit {
    fn show(self, value: f64) -> String {
        match self {
            Self::Seconds => format!("{:.2} ms", value * 1e3),
            Self::Bytes if value < 1e6 => format!("{:.1} kB", value / 1e3),
            Self::Bytes => format!("{:.1} MB", value / 1e6),
        }
    }
}

pub fn quantile(sorted: &[f64], share: f64) -> f64 {
    let place = (sorted.len() - 1) as f64 * share;
    let (below, above) = (sorted[place.floor() as usize], sorted[place.ceil() as usize]);
    below + (above - below) * place.fract()
}

impl Table {
    /// The lowest median among the contenders that `counts`.
    fn best(&self, counts: impl Fn(Contender) -> bool) -> Option<(Contender, f64)> {
        let counted = self.results.iter().filter(|(contender, _)| counts(*contender));
        let medians = counted.map(|(contender, samples)| (*contender, quantile(samples, 0.5)));
        medians.min_by(|a, b| a.1.total_cmp(&b.1))
    }

    fn verdict(&self, target: Target, own: f64) -> String {
        let median = |wanted| self.best(|other| other == wanted).map(|(_, value)| value);
        let (goal, outcome) = match target {
            Target::Better(factor, against) => {
                let is_peer = |other| !matches!(other, Contender::Bare | Contender::Pinfold);
                let (name, rival) = match against {
                    Against::Codex => ("codex", self.best(|other| other == Contender::Codex)),
                    Against::BestPeer => ("the best peer", self.best(is_peer)),
                };
                let judge = |(rival, value): (Contender, f64)| {
                    (value / own >= factor, format!("{:.2}x {}", value / own, rival.name()))
                };
                (format!("{factor}x as good as {name}"), rival.map(judge))
            }
            Target::AtMost(most) => (
                format!("at most {}", self.unit.show(most)),
                Some((own <= most, self.unit.show(own))),
            ),
            Target::NearBare(percent) => {
                let over = self
                    .best(|other| other == Contender::Bare)
                    .map(|(_, bare)| (own / bare - 1.0) * 100.0);
                (
                    format!("within {percent}% of bare"),
                    over.map(|over| (over <= percent, format!("{over:+.1}%"))),
                )
            }
            Target::TimesBare(contender, most) => {
                let factor = median(contender).zip(median(Contender::Bare)).map(|(a, b)| a / b);
                (
                    format!("{} at most {most}x bare", contender.name()),
                    factor.map(|factor| (factor <= most, format!("{factor:.2}x"))),
                )
            }
            Target::NearRelay(contender, least) => {
                let share =
                    median(Contender::Relay).zip(median(contender)).map(|(a, b)| a / b * 100.0);
                (
                    format!("{} at {least}% of the relay's speed", contender.name()),
                    share.map(|share| (share >= least, format!("{share:.0}%"))),
                )
            }
            Target::Adds(contender, thing, most) => {
                let added = median(contender).map(|other| other - own);
                (
                    format!("{thing} adds under {}", self.unit.show(most)),
                    added.map(|added| (added < most, self.unit.show(added))),
                )
            }
        };
        match outcome {
            Some((true, found)) => format!("met      {goal}: {found}"),
            Some((false, found)) => format!("MISSED   {goal}: {found}"),
            None => format!("no peer  {goal}"),
        }
    }
}

impl fmt::Display for Table {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (_, own) = self.best(|contender| contender == Contender::Pinfold).ok_or(fmt::Error)?;
        writeln!(f, "{}", self.title)?;
        for (contender, samples) in &self.results {
            let [low, median, high] = [0.25, 0.5, 0.75].map(|share| quantile(samples, share));
            write!(
                f,
                "  {:<9}{:>11}{:>9.2}x",
                contender.name(),
                self.unit.show(median),
                if median == own { 1.0 } else { median / own }
            )?;
            if samples.len() > 1 {
                let (low, high) = (self.unit.show(low), self.unit.show(high));
                write!(f, "   middle half of {} runs: {low} to {high}", samples.len())?;
            }
            writeln!(f)?;
        }
        self.targets.iter().try_for_each(|&target| writeln!(f, "  {}", self.verdict(target, own)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_pipe_is_judged_by_what_it_adds() {
        let results = vec![(Contender::Pinfold, vec![0.003]), (Contender::Remote, vec![0.0055])];
        let table = Table { title: String::new(), unit: Unit::Seconds, results, targets: vec![] };
        let verdict = table.verdict(Target::Adds(Contender::Remote, "a pipe", 0.002), 0.003);
        assert_eq!(verdict, "MISSED   a pipe adds under 2.00 ms: 2.50 ms");
    }

    #[test]
    fn targets_are_judged_by_medians() {
        let results = vec![
            (Contender::Bare, vec![1.0]),
            (Contender::Pinfold, vec![1.0, 3.0]),
            (Contender::Bubblewrap, vec![1.0, 3.0, 90.0]),
            (Contender::Nono, vec![30.0]),
        ];
        let targets = vec![
            Target::Better(1.4, Against::BestPeer),
            Target::Better(10.0, Against::Codex),
            Target::NearBare(3.0),
            Target::TimesBare(Contender::Bubblewrap, 3.0),
        ];
        let shown =
            Table { title: String::new(), unit: Unit::Seconds, results, targets }.to_string();
        let verdicts = [
            "  met      1.4x as good as the best peer: 1.50x bwrap",
            "  no peer  10x as good as codex",
            "  MISSED   within 3% of bare: +100.0%",
            "  met      bwrap at most 3x bare: 3.00x",
        ];
        assert_eq!(shown.lines().skip(5).collect::<Vec<_>>(), verdicts);
    }
}
