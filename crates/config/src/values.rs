//! The values that flags and keys share. An error says what is wrong, and the caller says where.

use std::net::Ipv6Addr;
use std::path::Path;
use std::time::Duration;

use pinfold_policy::{Access, BuiltIn, Host, HostPattern};

use crate::ApprovalPolicy;
use crate::error::quoted;

type Parsed<T> = Result<T, String>;

const LONGEST_TIME: Duration = Duration::from_secs(365 * 24 * 60 * 60);
const SMALLEST_MEMORY: u64 = 1 << 20;

fn not(text: &str, wanted: &str) -> String {
    format!("{} is not {wanted}", quoted(text))
}

pub(crate) fn choice<T: Copy>(text: &str, choices: &[(&str, T)]) -> Parsed<T> {
    choices.iter().find(|(name, _)| *name == text).map(|(_, value)| *value).ok_or_else(|| {
        let names: Vec<_> = choices.iter().map(|(name, _)| *name).collect();
        not(text, &format!("one of {}", names.join(", ")))
    })
}

pub(crate) fn sandbox_mode(text: &str) -> Parsed<BuiltIn> {
    use BuiltIn::{DangerFullAccess, ReadOnly, Workspace};
    let full = ("danger-full-access", DangerFullAccess);
    choice(text, &[("read-only", ReadOnly), ("workspace-write", Workspace), full])
}

pub(crate) fn approval_policy(text: &str) -> Parsed<ApprovalPolicy> {
    let text = if text == "on-failure" { "on-request" } else { text };
    choice(text, &ApprovalPolicy::ALL.map(|policy| (policy.name(), policy)))
}

pub(crate) fn access(text: &str) -> Parsed<Access> {
    use Access::{Deny, Read, Write};
    choice(text, &[("read", Read), ("write", Write), ("deny", Deny), ("none", Deny)])
}

pub(crate) fn is_allowed(text: &str) -> Parsed<bool> {
    choice(text, &[("allow", true), ("deny", false), ("none", false)])
}

pub(crate) fn any_text(text: &str) -> Parsed<String> {
    Ok(text.to_owned())
}

pub(crate) fn non_empty(text: &str) -> Parsed<String> {
    if text.is_empty() { Err("the value is empty".to_owned()) } else { Ok(text.to_owned()) }
}

/// A path as this host spells it: under WSL, `C:\src` is `/mnt/c/src`.
pub(crate) fn path(text: &str) -> Parsed<String> {
    let text = non_empty(text)?;
    let path = pinfold_paths::local_path(text.as_ref()).map_err(|error| error.to_string())?;
    Ok(path.to_string_lossy().into_owned())
}

/// Whether a path means the same from every folder.
pub(crate) fn is_anchored(path: &str) -> bool {
    path.starts_with('~') || Path::new(path).has_root()
}

pub(crate) fn anchored_path(text: &str) -> Parsed<String> {
    match is_anchored(text) {
        true => Ok(text.to_owned()),
        false => Err(not(text, "a path that is absolute or starts with `~/`")),
    }
}

/// The path of a file rule. Only a denial can be a glob; `folder/**` is taken for the folder.
pub(crate) fn rule_path(text: &str, access: Access) -> Parsed<String> {
    if access == Access::Deny {
        return Ok(text.to_owned());
    }
    let path = match text {
        "**" => "",
        "/**" => "/",
        _ => text.strip_suffix("/**").unwrap_or(text),
    };
    if pinfold_policy::after_verbatim_prefix(path).contains(['*', '?']) {
        return Err(format!(
            "{} is a glob, which can only deny; name a file or folder to {access}",
            quoted(text)
        ));
    }
    Ok(path.to_owned())
}

pub(crate) fn duration(text: &str) -> Parsed<Duration> {
    let time = text.parse().map(Duration::from_secs).or_else(|_| humantime::parse_duration(text));
    time.ok()
        .filter(|time| !time.is_zero() && *time <= LONGEST_TIME)
        .ok_or_else(|| not(text, "a time above zero and up to 365 days, such as 30s, 5m or 1h"))
}

pub(crate) fn memory(text: &str) -> Parsed<u64> {
    let bytes = parse_size::Config::new().with_binary().parse_size(text).ok();
    bytes
        .filter(|&bytes| bytes >= SMALLEST_MEMORY)
        .ok_or_else(|| not(text, "a size of at least 1M, such as 512M or 2G"))
}

pub(crate) fn number_between(text: &str, least: u32, most: u32) -> Parsed<u32> {
    let number = text.parse().ok().filter(|number| (least..=most).contains(number));
    number.ok_or_else(|| not(text, &format!("a whole number from {least} to {most}")))
}

pub(crate) fn positive(text: &str) -> Parsed<u32> {
    number_between(text, 1, u32::MAX)
}

pub(crate) fn port(text: &str) -> Parsed<u16> {
    let port = text.parse().ok().filter(|&port| port != 0);
    port.ok_or_else(|| not(text, "a port from 1 to 65535"))
}

/// `HOST[:PORT]`, where the host may be `*`, or start with `*.` or `**.`.
pub(crate) fn host_pattern(text: &str) -> Parsed<String> {
    if text.parse::<Ipv6Addr>().is_ok() {
        return Ok(format!("[{text}]"));
    }
    let plain = if text.starts_with("**.") { &text[1..] } else { text };
    plain.parse::<HostPattern>().map(|_| text.to_owned())
}

/// As [`host_pattern`]. Loopback bypasses the proxy, so only a port of it can be opened.
pub(crate) fn granted_host(text: &str) -> Parsed<String> {
    match Host::parse(text).is_some_and(|host| host.is_localhost()) {
        true => Err("name the port to forward, as in localhost:5432".to_owned()),
        false => host_pattern(text),
    }
}

/// The error leaves the text out, since people paste a key where its variable's name belongs.
pub(crate) fn variable_name(text: &str) -> Parsed<String> {
    let allowed = |c: char| c.is_alphanumeric() || "_.()".contains(c);
    match !text.is_empty() && text.chars().all(allowed) {
        true => Ok(text.to_owned()),
        false => Err("expected a variable's name, made of letters, digits and `_`".to_owned()),
    }
}

/// `NAME[=VALUE]`.
pub(crate) fn variable(text: &str) -> Parsed<(String, Option<String>)> {
    let (name, value) =
        text.split_once('=').map_or((text, None), |(name, rest)| (name, Some(rest)));
    Ok((variable_name(name)?, value.map(str::to_owned)))
}

pub(crate) fn credential_host(text: &str) -> Parsed<String> {
    let wanted = "expected the one HOST[:PORT] that may receive the credential";
    host_pattern(text).ok().filter(|host| !host.contains('*')).ok_or(wanted)?;
    granted_host(text)
}

/// `NAME=HOST[:PORT]`.
pub(crate) fn credential(text: &str) -> Parsed<(String, String)> {
    let form = "expected NAME=HOST[:PORT], such as GITHUB_TOKEN=api.github.com";
    let (name, host) = text.split_once('=').ok_or(form)?;
    Ok((variable_name(name)?, credential_host(host)?))
}

/// The error leaves the text out, since a URL can carry a password.
fn http_url(text: &str, example: &str) -> Parsed<String> {
    let rest = text.strip_prefix("https://").or_else(|| text.strip_prefix("http://"));
    let well_formed = |rest: &str| {
        !rest.is_empty()
            && !rest.starts_with('/')
            && !rest.contains(|c: char| c.is_whitespace() || c.is_control() || c == '#')
    };
    if !rest.is_some_and(well_formed) {
        return Err(format!("expected a URL such as {example}"));
    }
    Ok(text.to_owned())
}

pub(crate) fn server_url(text: &str) -> Parsed<String> {
    http_url(text, "https://example.com/mcp")
}

pub(crate) fn server_name(text: &str) -> Parsed<String> {
    match (1..=128).contains(&text.len()) && !text.contains(char::is_control) {
        true => Ok(text.to_owned()),
        false => Err("a server's name is 1 to 128 bytes, with no control character".to_owned()),
    }
}

pub(crate) fn base_url(text: &str) -> Parsed<String> {
    http_url(text, "https://api.example.com/v1")?;
    if text.contains('?') {
        return Err("move the part after `?` to the provider's `query_params`".to_owned());
    }
    Ok(text.trim_end_matches('/').to_owned())
}

pub(crate) fn header_name(text: &str) -> Parsed<String> {
    let allowed = |c: char| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c);
    match !text.is_empty() && text.chars().all(allowed) {
        true => Ok(text.to_ascii_lowercase()),
        false => Err(not(text, "a header's name")),
    }
}

pub(crate) fn header_value(text: &str) -> Parsed<String> {
    match text.trim() {
        text if text.contains(char::is_control) => {
            Err("the value cannot be sent in a header; remove its line breaks".to_owned())
        }
        text => Ok(text.to_owned()),
    }
}
