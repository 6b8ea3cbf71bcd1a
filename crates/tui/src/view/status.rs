//! The status line, and `/status`. What they say of the sandbox comes from the executor alone.

use pinfold_agent::{ContextUse, Description, Offer, ThreadInfo};
use pinfold_paths::PathUri;
use pinfold_policy::Network;
use ratatui_core::text::Span;

use super::{MARGIN, facts};
use crate::markdown::Look;
use crate::text::{self, Row, counted, span};
use crate::theme::Theme;

pub struct Status<'a> {
    pub model: &'a str,
    /// None until the executor has answered.
    pub place: Option<&'a Description>,
    pub context: Option<String>,
    pub background_commands: usize,
}

impl Status<'_> {
    /// As the window narrows, the least needed parts go. What the sandbox enforces goes last.
    pub fn row(&self, look: Look) -> Row {
        let (theme, width) = (look.theme, look.narrower(MARGIN).width);
        let quiet = |words: &str| span(words, theme.quiet());
        let mut parts = vec![(1, Span::raw(self.model.to_owned()))];
        parts.extend(self.context.as_deref().map(|context| (2, quiet(context))));
        match self.place {
            Some(place) => parts.extend(walls(place, theme).into_iter().map(|part| (0, part))),
            None => parts.push((2, quiet("starting…"))),
        }
        parts.extend(
            self.place.and_then(|place| place.backend.as_deref()).map(|name| (4, quiet(name))),
        );
        if self.background_commands > 0 {
            parts.push((3, span(format!("{} running", self.background_commands), theme.accent())));
        }

        let joined = |rank: u8| {
            let kept = parts.iter().filter(|(own, part)| *own <= rank && !part.content.is_empty());
            kept.flat_map(|(_, part)| [quiet(" · "), part.clone()]).skip(1).collect::<Row>()
        };
        let terse = |mut row: Row| {
            row.spans
                .iter_mut()
                .for_each(|part| part.content = part.content.replace("% context", "%").into());
            row
        };
        let forms = [joined(4), joined(3), terse(joined(3)), terse(joined(2)), joined(1)];
        let fitting = forms.into_iter().find(|row| row.width() <= width);
        let mut row = text::clip(&fitting.unwrap_or_else(|| joined(0)).spans, width);
        row.spans.insert(0, Span::raw(" ".repeat(MARGIN)));
        row
    }
}

fn walls(place: &Description, theme: Theme) -> Vec<Span<'static>> {
    if place.unenforced {
        return vec![span("NO SANDBOX: none is set up", theme.warning().bold())];
    }
    if place.backend.is_none() {
        return vec![span("NO SANDBOX: full access", theme.bad().bold())];
    }
    let (roots, workspace) = (&place.writable_roots, &place.workspace);
    let beyond = roots.iter().filter(|root| !workspace.contains(root)).count();
    let writes = match roots.iter().any(|root| root.contains(workspace)) {
        _ if roots.is_empty() => "read-only".to_owned(),
        false => format!("writes {}", counted(roots.len(), "path")),
        true if beyond == 0 => "writes workspace".to_owned(),
        true => format!("writes workspace +{beyond}"),
    };
    let network = match &place.network {
        Network::Open => span("open network", theme.warning()),
        Network::Managed { allow, .. } if allow.iter().any(|host| host == "*") => {
            span("any host", theme.warning())
        }
        Network::Managed { allow, .. } if !allow.is_empty() => {
            span(counted(allow.len(), "host"), theme.good())
        }
        Network::Managed { .. } | Network::Off => span("no network", theme.good()),
    };
    vec![span(writes, theme.good()), network]
}

pub fn context(context: &ContextUse) -> String {
    match context.window.filter(|window| *window > 0) {
        Some(window) => {
            let left = window.saturating_sub(context.tokens).saturating_mul(100).div_ceil(window);
            format!("{left}% context left")
        }
        None => format!("{} tokens", short(context.tokens)),
    }
}

pub fn duration(time: std::time::Duration) -> String {
    match time.as_secs() {
        seconds @ ..60 => format!("{seconds}s"),
        seconds @ ..3600 => format!("{}m {:02}s", seconds / 60, seconds % 60),
        seconds => format!("{}h {:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

fn short(number: u64) -> String {
    if number < 10_000 { number.to_string() } else { format!("{}k", number / 1000) }
}

pub fn model(name: &str, effort: Option<&str>) -> String {
    effort.map_or_else(|| name.to_owned(), |effort| format!("{name} {effort}"))
}

pub fn report(info: &ThreadInfo, usage: Option<ContextUse>, look: Look) -> Vec<Row> {
    let place = &info.place;
    let paths = |paths: &[PathUri]| match paths {
        [] => "nothing".to_owned(),
        _ => paths.iter().map(|path| format!("{path}\n")).collect(),
    };
    let model = model(&info.model, info.reasoning_effort.as_deref());
    let mut all = vec![
        ("Model", format!("{model} from {}", info.provider)),
        ("Thread", info.id.clone()),
        ("Folder", format!("{} on {}, with {}", place.workspace, place.platform, place.shell)),
        ("Approvals", Offer::of_policy(info.approval_policy).summary.to_owned()),
    ];
    match &place.backend {
        Some(backend) => all.extend([
            ("Sandbox", format!("{}, enforced by {backend}", info.profile)),
            ("Writable", paths(&place.writable_roots)),
            ("Network", place.network.to_string()),
            ("Hidden here", paths(&place.hidden_files)),
        ]),
        None if place.unenforced => {
            all.push(("Sandbox", format!("none, so {} is not enforced", info.profile)))
        }
        None => all.push(("Sandbox", "none: commands have full access".to_owned())),
    }
    if !place.withheld_variables.is_empty() {
        all.push(("Withheld", place.withheld_variables.join(", ")));
    }
    if let Some(usage) = usage {
        let window =
            usage.window.map(|window| format!(" of {}", short(window))).unwrap_or_default();
        all.push(("Context", format!("{}{window} tokens", short(usage.tokens))));
        let [input, cached, output] =
            [usage.total.input, usage.total.cache_read, usage.total.output].map(short);
        all.push(("Spent", format!("{input} tokens in ({cached} from the cache), {output} out")));
    }
    facts("Status", &all, look)
}
