//! `pinfold sandbox explain`.

use std::error::Error;
use std::ffi::OsString;
use std::net::{IpAddr, Ipv6Addr};
use std::path::{Path, PathBuf};

use clap::Parser;
use pinfold_config::{Entry, Flags};
use pinfold_paths::PathUri;
use pinfold_policy::{
    Access, Denial, Host, HostPattern, Network, Origin, Platform, Policy, Resolver, Site,
    gpu_nodes, host_and_port, is_socket,
};

use crate::report;

/// Say what a command may do with a path or a host, which rule decides, and how to allow more
#[derive(Parser)]
#[command(name = "pinfold sandbox explain")]
pub struct Args {
    #[command(flatten)]
    flags: Flags,
    /// A path, which need not exist, or HOST[:PORT]. Write ./NAME for a missing file with a dot in
    /// its name
    #[arg(value_name = "PATH|HOST", value_parser = clap::builder::OsStringValueParser::new())]
    target: OsString,
}

pub fn print(Args { flags, target }: Args) -> Result<(), Box<dyn Error>> {
    if target.is_empty() {
        return Err("there is nothing to explain. Name a path or a host".into());
    }
    let settings = pinfold_config::load(&flags, Entry::Sandbox)?;
    settings.warnings.iter().for_each(report::warning);
    let site = Site::here(&settings.workspace)?;
    let path = absolute(&pinfold_paths::local_path(Path::new(&target))?, &site);
    let policy = Resolver::new(site).resolve_once(&settings.profile)?;
    let lines = match target.to_str().filter(|_| path.symlink_metadata().is_err()).and_then(host) {
        Some(address) => about_host(&address, &policy),
        None => about_path(&path, &policy)?,
    };
    // A name with a line end in it must not pass for a verdict.
    lines.iter().for_each(|line| report::output(format_args!("{}\n", line.replace('\n', r"\n"))));
    Ok(())
}

fn absolute(path: &Path, site: &Site) -> PathBuf {
    match path.strip_prefix("~").ok().zip(site.home.as_ref()) {
        Some((below, home)) => home.join(below),
        None => site.workspace.join(path),
    }
}

/// `HOST[:PORT]`, if the text has the look of a host or a URL.
fn host(text: &str) -> Option<String> {
    if let Some((scheme, rest)) = text.split_once("://") {
        let address = rest.split(['/', '?', '#']).next()?.rsplit('@').next()?;
        return Some(match (host_and_port(address).1, scheme) {
            (None, "http") => format!("{address}:80"),
            (None, "https") => format!("{address}:443"),
            _ => address.to_owned(),
        });
    }
    if text.parse::<Ipv6Addr>().is_ok() {
        return Some(format!("[{text}]"));
    }
    let (name, port) = host_and_port(text);
    let is_label = |it: &str| !it.is_empty() && it.chars().all(|c| c.is_alphanumeric() || c == '-');
    let is_name = name.strip_suffix('.').unwrap_or(name).split('.').all(is_label)
        && (name.contains('.') || name == "localhost" || port.is_some());
    (is_name || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()).then(|| text.to_owned())
}

fn about_host(address: &str, policy: &Policy) -> Vec<String> {
    let (host, port) = host_and_port(address);
    let answer = policy.decide_host(host, port);
    let is_managed = answer.is_ok() && matches!(policy.network(), Network::Managed { .. });
    let mut lines = vec![format!("host {address}"), verdict("connect", answer)];
    let Some(host) = Host::parse(host).filter(|_| is_managed) else { return lines };
    let is_forwarded = host.is_localhost()
        && port.is_some_and(|port| policy.network().forwarded_ports().contains_key(&port));
    let route = match (is_forwarded, Platform::NATIVE) {
        (true, Platform::Windows) => "none: Windows cannot forward a port, and refuses this rule",
        (true, _) => "a forwarded port, for any TCP client",
        (false, _) => "the proxy, for programs that use it",
    };
    lines.push(format!("  route    {route}"));
    let is_for_it = |rule: &str| rule.parse().is_ok_and(|it: HostPattern| it.covers(&host, port));
    let credentials = policy.grants().credentials.iter().filter(|(_, rule)| is_for_it(rule));
    lines.extend(credentials.map(|(name, _)| format!("  gets     the real value of {name}")));
    lines
}

fn about_path(path: &Path, policy: &Policy) -> Result<Vec<String>, Box<dyn Error>> {
    let real = Resolver::real_path(path)?;
    let mut lines = vec![match PathUri::from_native(path) {
        Ok(named) if named != real => format!("path {named}, which leads to {real}"),
        _ => format!("path {real}"),
    }];
    let origin = policy.decide(&real).origin;
    let native = real.to_native()?;
    if Platform::NATIVE == Platform::Linux
        && matches!(origin, Origin::Outside | Origin::Unlisted)
        && (native.starts_with("/dev") || native.starts_with("/proc"))
    {
        lines.push(
            match policy.denial(&real, Access::Write).filter(|_| gpu_nodes().contains(&native)) {
                Some(denial) => verdict("use", Err(denial)),
                None => "  no rule: a sandbox has the common devices, and only its own processes"
                    .to_owned(),
            },
        );
        return Ok(lines);
    }

    let answer = |denial: Option<Denial>| denial.map_or_else(|| Ok(origin.to_string()), Err);
    let exists = native.symlink_metadata().is_ok();
    let to_write = match policy.access(&real) {
        Access::Read if !exists => policy.denial_of_name(&real),
        _ => policy.denial(&real, Access::Write),
    };
    let is_writable = to_write.is_none();
    lines.push(verdict("read", answer(policy.denial(&real, Access::Read))));
    lines.push(verdict("write", answer(to_write)));
    if is_writable
        && exists
        && !policy.is_unconfined()
        && let Some(denial) = policy.denial_of_name(&real)
    {
        lines.push(verdict("rename", Err(denial)));
    }
    if is_socket(&native) && !policy.is_unconfined() {
        let granted =
            policy.unix_sockets().contains(&real).then(|| Origin::GrantedSocket.to_string());
        lines.push(verdict("connect", granted.ok_or_else(|| Denial::of_socket(&real))));
    }
    Ok(lines)
}

fn verdict(action: &str, answer: Result<String, Denial>) -> String {
    match answer {
        Ok(rule) => format!("  {action:<8} allowed ({rule})"),
        Err(Denial { rule, grant, .. }) => {
            format!("  {action:<8} denied ({rule}). To allow: {grant}")
        }
    }
}
