//! A copy of the user's hidden `.npmrc`. Without one, npm would look for a private scope's
//! packages in the public registry, where anyone can publish them.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};
use pinfold_paths::PathUri;
use pinfold_policy::{Access, Origin, Policy, Site};

use crate::Credential;
use crate::registry::Registry;

/// A setting with one of these in its name is left out, unless its value gets a stand-in.
const SECRET_PARTS: [&str; 7] = ["_auth", "key", "otp", "pass", "proxy", "secret", "token"];

#[derive(Default)]
pub(crate) struct Npmrc {
    /// Each with the variable that holds its secret, if one does.
    lines: Vec<(String, Option<String>)>,
    /// Its `cafile`.
    pub authority_file: Option<PathBuf>,
}

impl Npmrc {
    /// The copy and its tokens, if the file is hidden as a credential store. One that the user
    /// denied by a rule of their own stays unread.
    pub fn hidden_by(policy: &Policy, site: &Site) -> Option<(Self, Vec<Credential>)> {
        let moved = site.variable("NPM_CONFIG_USERCONFIG").map(PathBuf::from);
        let path = moved.or_else(|| Some(site.home.as_ref()?.join(".npmrc")))?;
        // A command that can write beside it could have made it a link to another store.
        let real = dunce::canonicalize(&path).ok()?;
        let folder = PathUri::from_native(&dunce::canonicalize(path.parent()?).ok()?).ok()?;
        if path.is_symlink() && policy.access(&folder) == Access::Write {
            return None;
        }
        let decision = policy.decide(&PathUri::from_native(&real).ok()?);
        let is_store = decision.access == Access::Deny && *decision.origin == Origin::Credentials;
        is_store.then(|| super::read_text(&real))?.map(|text| Self::copy_of(&text, site))
    }

    /// Keeps only settings that it understands to be harmless. Comments go: old tokens live there.
    fn copy_of(text: &str, site: &Site) -> (Self, Vec<Credential>) {
        let (mut copy, mut tokens) = (Self::default(), Vec::new());
        let lines = text.trim_start_matches('\u{feff}').split(['\n', '\r']).map(str::trim);
        let settings = lines.take_while(|line| !line.starts_with('['));
        for line in settings.filter(|line| !line.starts_with(['#', ';'])) {
            let Some((key, value)) = line.split_once('=') else { continue };
            let (key, value) = (unquoted(key), unquoted(value));
            // `//registry/path/:name` or `@scope:name`.
            let (registry, name) = key.rsplit_once(':').unwrap_or(("", key));
            let name = name.to_ascii_lowercase();
            let variable = value.strip_prefix("${").and_then(|rest| rest.strip_suffix('}'));
            let variable = variable.filter(|name| !name.contains(['}', ':', '-']));
            let is_secret = SECRET_PARTS.iter().any(|part| name.contains(part));
            let kept = if name == "cafile" && registry.is_empty() {
                let at_home = ["~/", "${HOME}/"].iter().find_map(|it| value.strip_prefix(it));
                let at_home = at_home.zip(site.home.as_ref()).map(|(rest, home)| home.join(rest));
                copy.authority_file = Some(at_home.unwrap_or_else(|| value.into()));
                None
            } else if variable.is_some() || !is_secret {
                Some(without_login(value))
            } else {
                stand_in(registry, &name, value).map(|(token, shown)| {
                    tokens.push(token);
                    shown
                })
            };
            let line = kept.map(|value| format!("{}={}", without_login(key), quoted(&value)));
            let needs = variable.filter(|_| is_secret).map(|it| it.trim_end_matches('?').into());
            copy.lines.extend(line.map(|line| (line, needs)));
        }
        (copy, tokens)
    }

    /// A `cafile` would replace every other authority, so the proxy's `bundle` takes its place.
    /// Over a variable that is not set, Yarn 1 refuses to start and pnpm ignores the whole file.
    pub fn text(&self, bundle: Option<&Path>, is_set: impl Fn(&str) -> bool) -> String {
        let file = self.authority_file.as_deref().map(|own| bundle.unwrap_or(own));
        let cafile = file.map(|file| format!("cafile={}", quoted(&file.to_string_lossy())));
        let usable = self.lines.iter().filter(|(_, needs)| needs.as_deref().is_none_or(&is_set));
        usable.map(|(line, _)| line).chain(&cafile).flat_map(|line| [line, "\n"]).collect()
    }
}

/// A registry's token or password, and the value that stands for it in the same encoding.
fn stand_in(registry: &str, name: &str, value: &str) -> Option<(Credential, String)> {
    let decoded = || String::from_utf8(BASE64_STANDARD.decode(value).ok()?).ok();
    let (user, secret) = match name {
        "_authtoken" => (None, value.to_owned()),
        "_password" => (Some(String::new()), decoded()?),
        "_auth" => {
            decoded()?.split_once(':').map(|(user, it)| (Some(format!("{user}:")), it.into()))?
        }
        _ => return None,
    };
    let token = Credential::of_registry(Registry::parse(registry)?, &secret)?;
    let encoded = user.map(|user| BASE64_STANDARD.encode(user + token.stand_in()));
    let shown = encoded.unwrap_or_else(|| token.stand_in().to_owned());
    Some((token, shown))
}

/// A key or a value as npm reads it: inside its quotes, or else up to a comment.
fn unquoted(text: &str) -> &str {
    let text = text.trim();
    match text.chars().next() {
        Some(quote @ ('"' | '\'')) => text[1..].split(quote).next(),
        _ => text.split(['#', ';']).next().map(str::trim_end),
    }
    .unwrap_or_default()
}

fn quoted(value: &str) -> String {
    if value.contains(['#', ';']) { format!("'{value}'") } else { value.to_owned() }
}

/// Takes the `user:password@` out of a URL.
fn without_login(text: &str) -> String {
    let Some((scheme, rest)) = text.split_once("//") else { return text.to_owned() };
    // A scope in the path has an `@` too, after a `/`.
    let login = rest.rmatch_indices('@').find(|(at, _)| !rest[..*at].ends_with('/'));
    format!("{scheme}//{}", login.map_or(rest, |(at, _)| &rest[at + 1..]))
}
