//! Turns the merged layers and the flags into settings.

use std::path::Path;

use pinfold_policy::{
    Access, Anchor, BuiltIn, FileRule, Grants, Network, Platform, Profile, WindowsLevel,
};

use crate::error::{no_such, printable, quoted};
use crate::field::Reference;
use crate::schema::{Config, Permissions, Selection};
use crate::{ApprovalPolicy, Entry, Error, Flags, Settings, values};

const LONGEST_CHAIN: usize = 32;

pub(crate) fn settings(
    config: Config,
    flags: &Flags,
    entry: Entry,
    workspace: &Path,
    home: Option<&Path>,
) -> Result<Settings, Error> {
    let mut warnings = Vec::new();
    let backend = (flags.backend.clone().or_else(|| std::env::var("PINFOLD_BACKEND").ok()))
        .or_else(|| config.backend.clone())
        .filter(|name| !matches!(name.as_str(), "auto" | ""));
    let default = default_profile(&config, flags, entry, backend.as_deref());
    let (mut profile, mut hosts) = match selection(&config, flags, default)? {
        Selection::Mode(mode) => from_mode(mode, &config),
        Selection::Named(chosen) => from_name(&chosen, &config, &mut warnings)?,
    };
    // The flags' grants are for the agent's commands, not for a server.
    let mcp = config.mcp.settings(|chosen| {
        from_name(chosen, &config, &mut warnings).map(|(it, hosts)| with_network(it, hosts))
    })?;
    profile.exclude_slash_tmp = config.workspace_write.exclude_slash_tmp;
    profile.exclude_tmpdir = config.workspace_write.exclude_tmpdir;
    let granted = std::mem::take(&mut profile.environment.granted);
    profile.environment = config.environment.into_filter();
    profile.environment.granted = granted;
    profile.environment.snapshot = entry != Entry::Sandbox
        && config.shell_snapshot.unwrap_or(true)
        && config.allow_login_shell.unwrap_or(true);
    profile.environment.provider_keys = config.model.key_variables();
    profile.environment.provider_keys.extend(config.mcp.key_variables());
    add_flags(&mut profile, &mut hosts, flags)?;
    let profile = with_network(profile, hosts);

    let asked = one("--ask-for-approval", &flags.ask_for_approval, values::approval_policy)?;
    let approval_policy = match entry {
        Entry::Interactive => asked.or(config.approval_policy).unwrap_or(ApprovalPolicy::OnRequest),
        Entry::Sandbox | Entry::Exec => ApprovalPolicy::Never,
    };
    let mut model = config.model;
    model.name = one("--model", &flags.model, values::non_empty)?.or(model.name);
    model.use_local = flags.oss;
    model.home = home.map(Path::to_owned);
    model.set_search(model.search.get());
    Ok(Settings {
        workspace: workspace.to_owned(),
        home: home.map(Path::to_owned),
        profile,
        profile_names: config.permissions.into_keys().collect(),
        backend,
        windows: config.windows,
        approval_policy,
        model,
        mcp,
        undo: config.undo.unwrap_or(true),
        allow_login_shell: config.allow_login_shell.unwrap_or(true),
        tui: config.tui,
        recipe: None,
        warnings,
    })
}

fn with_network(mut profile: Profile, mut hosts: Hosts) -> Profile {
    hosts.allow.extend(profile.grants.credentials.values().cloned());
    profile.denied_hosts = expand(hosts.deny.clone());
    profile.network = hosts.into_network();
    profile
}

/// The network while its parts are being collected.
#[derive(Default)]
struct Hosts {
    open: bool,
    allow: Vec<String>,
    deny: Vec<String>,
}

impl Hosts {
    fn into_network(self) -> Network {
        match self {
            Self { open: true, deny, .. } if deny.is_empty() => Network::Open,
            Self { open: false, allow, .. } if allow.is_empty() => Network::Off,
            Self { open, mut allow, deny } => {
                allow.extend(open.then(|| "*".to_owned()));
                Network::Managed { allow: expand(allow), deny: expand(deny) }
            }
        }
    }
}

/// `**.name` is Codex CLI's short form for a name and its subdomains.
fn expand(patterns: Vec<String>) -> Vec<String> {
    let forms = |pattern: String| match pattern.strip_prefix("**.") {
        Some(name) => vec![name.to_owned(), format!("*.{name}")],
        None => vec![pattern],
    };
    patterns.into_iter().flat_map(forms).collect()
}

/// Windows' restricted token can enforce neither of the usual two. A config that several machines
/// share must not loosen the others' for its sake.
fn default_profile(config: &Config, flags: &Flags, entry: Entry, backend: Option<&str>) -> BuiltIn {
    let by_key = config.windows.level == WindowsLevel::RestrictedToken;
    let restricted_token = flags.platform.unwrap_or(Platform::NATIVE) == Platform::Windows
        && backend.map_or(by_key, |name| name == "restricted-token");
    match (restricted_token, entry) {
        (true, Entry::Exec) => BuiltIn::NoWrites,
        (true, _) => BuiltIn::WritesOnly,
        (false, Entry::Exec) => BuiltIn::ReadOnly,
        (false, _) => BuiltIn::Workspace,
    }
}

fn selection(config: &Config, flags: &Flags, default: BuiltIn) -> Result<Selection, Error> {
    match (one("--sandbox", &flags.sandbox, values::sandbox_mode)?, &flags.permission_profile) {
        (Some(_), Some(_)) => Err(Error::new(
            "--sandbox and --permission-profile both choose the profile; give only one of them",
        )),
        (Some(mode), None) => Ok(Selection::Mode(mode)),
        (None, Some(name)) => {
            let place = "--permission-profile".to_owned();
            Ok(Selection::Named(Reference { name: name.clone(), place }))
        }
        (None, None) => Ok(config.selection.clone().unwrap_or(Selection::Mode(default))),
    }
}

fn from_built_in(base: BuiltIn) -> (Profile, Hosts) {
    let profile = Profile::built_in(base);
    let open = profile.network == Network::Open;
    (profile, Hosts { open, ..Hosts::default() })
}

fn from_mode(mode: BuiltIn, config: &Config) -> (Profile, Hosts) {
    let (mut profile, mut hosts) = from_built_in(mode);
    if mode == BuiltIn::Workspace {
        let roots = config.workspace_write.writable_roots.iter().cloned();
        let source = "sandbox_workspace_write.writable_roots";
        profile.files.extend(roots.map(|path| rule(path, Access::Write, source)));
        hosts.open = config.workspace_write.network_access;
    }
    (profile, hosts)
}

fn from_name(
    chosen: &Reference,
    config: &Config,
    warnings: &mut Vec<String>,
) -> Result<(Profile, Hosts), Error> {
    if let Some(base) = built_in(&chosen.name) {
        return Ok(from_built_in(base));
    }
    let (permissions, base) = flatten(chosen, config)?;
    let (mut profile, mut hosts) = base.map(from_built_in).unwrap_or_default();
    profile.name = printable(&chosen.name);
    profile.extra_roots = keys_set_to(true, &permissions.workspace_roots);
    profile.files = permissions.files.into_values().collect();
    profile.environment.granted.extend(permissions.variables.unwrap_or_default());
    profile.limits = permissions.limits;
    profile.grants = Grants {
        git: permissions.git.unwrap_or_default(),
        git_hooks: false,
        ssh_agent: permissions.ssh_agent.unwrap_or_default(),
        gpu: permissions.gpu.unwrap_or_default(),
        local_binding: permissions.local_binding.unwrap_or_default(),
        unix_sockets: keys_set_to(true, &permissions.unix_sockets),
        published_ports: permissions.publish.unwrap_or_default(),
        credentials: permissions.credentials,
    };

    let enabled = permissions.network.unwrap_or(hosts.open);
    let allowed = keys_set_to(true, &permissions.domains);
    hosts.open = enabled && permissions.domains.is_empty();
    hosts.deny = keys_set_to(false, &permissions.domains);
    if enabled {
        hosts.allow = allowed;
    } else if permissions.network.is_none() && !allowed.is_empty() {
        warnings.push(format!(
            "the profile {} allows hosts, but its network is off; add `enabled = true` beside them",
            quoted(&profile.name)
        ));
    }
    Ok((profile, hosts))
}

/// Follows `extends` to its end, which is a built-in profile or nothing.
fn flatten(chosen: &Reference, config: &Config) -> Result<(Permissions, Option<BuiltIn>), Error> {
    let mut merged = Permissions { extends: Some(chosen.clone()), ..Permissions::default() };
    let mut chain = Vec::new();
    while let Some(Reference { name, place }) = merged.extends.take() {
        let fail = |problem: &str| Err(Error::at(&place, problem));
        match built_in(&name) {
            Some(BuiltIn::DangerFullAccess) => {
                return fail("`:danger-full-access` has no sandbox to extend; use `:workspace`");
            }
            Some(base) => return Ok((merged, Some(base))),
            None => {}
        }
        let Some(parent) = config.permissions.get(&name) else {
            let custom = config.permissions.keys().map(String::as_str);
            let known = custom.chain(BuiltIn::ALL.iter().map(|base| base.name()));
            return fail(&no_such("permission profile", &name, known));
        };
        let seen = chain.contains(&quoted(&name));
        chain.push(quoted(&name));
        if seen {
            return fail(&format!("`extends` goes in a circle: {}", chain.join(" -> ")));
        }
        if chain.len() > LONGEST_CHAIN {
            return fail(&format!("`extends` goes through more than {LONGEST_CHAIN} profiles"));
        }
        merged = merged.on_top_of(parent.clone());
    }
    Ok((merged, None))
}

fn built_in(name: &str) -> Option<BuiltIn> {
    BuiltIn::ALL.into_iter().find(|base| base.name() == name)
}

fn keys_set_to(wanted: bool, table: &std::collections::BTreeMap<String, bool>) -> Vec<String> {
    table.iter().filter(|(_, value)| **value == wanted).map(|(key, _)| key.clone()).collect()
}

fn rule(path: String, access: Access, source: &str) -> FileRule {
    FileRule { anchor: Anchor::WorkingFolder, path, access, source: source.to_owned() }
}

fn add_flags(profile: &mut Profile, hosts: &mut Hosts, flags: &Flags) -> Result<(), Error> {
    profile.extra_roots.extend(each("--add-dir", &flags.add_dir, values::path)?);
    for (flag, paths, access) in [
        ("--write", &flags.write, Access::Write),
        ("--read", &flags.read, Access::Read),
        ("--deny", &flags.deny, Access::Deny),
    ] {
        let paths = each(flag, paths, |text| values::rule_path(&values::path(text)?, access))?;
        profile.files.extend(paths.into_iter().map(|path| rule(path, access, flag)));
    }
    hosts.open |= flags.allow_network;
    hosts.allow.extend(each("--allow-host", &flags.allow_host, values::granted_host)?);
    profile.environment.granted.extend(each("--env", &flags.env, values::variable)?);

    let Profile { grants, limits, .. } = profile;
    grants.git |= flags.allow_git;
    grants.ssh_agent |= flags.allow_ssh_agent;
    grants.gpu |= flags.allow_gpu;
    grants.local_binding |= flags.allow_local_binding;
    let sockets = each("--allow-unix-socket", &flags.allow_unix_socket, values::path)?;
    grants.unix_sockets.extend(sockets);
    grants.published_ports.extend(each("--publish", &flags.publish, values::port)?);
    grants.credentials.extend(each("--credential", &flags.credential, values::credential)?);

    limits.timeout = one("--timeout", &flags.timeout, values::duration)?.or(limits.timeout);
    limits.memory_bytes = one("--memory", &flags.memory, values::memory)?.or(limits.memory_bytes);
    let processes = one("--max-processes", &flags.max_processes, values::positive)?;
    limits.max_processes = processes.or(limits.max_processes);
    Ok(())
}

fn each<T>(
    flag: &str,
    texts: &[String],
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Vec<T>, Error> {
    texts.iter().map(|text| parse(text).map_err(|problem| Error::at(flag, problem))).collect()
}

fn one<T>(
    flag: &str,
    text: &Option<String>,
    parse: impl Fn(&str) -> Result<T, String>,
) -> Result<Option<T>, Error> {
    Ok(each(flag, text.as_slice(), parse)?.pop())
}
