//! Takes from an untrusted project only what provably narrows the user's own settings.
//!
//! It compares outcomes, not keys: `wanted` is what the settings would be if the project were
//! trusted. So it does not matter by which keys, profiles or redefinitions the project got there.
//! Each struct is taken apart in full, so that a new field cannot compile without a decision.

use pinfold_policy::{
    Access, BuiltIn, EnvironmentFilter, FileRule, Grants, Inherit, Limits, Network, Profile,
};

use crate::error::quoted;
use crate::{ApprovalPolicy, Settings};

/// Narrows `own` towards `wanted`, and names what it did not take.
pub(crate) fn tighten(own: &mut Settings, wanted: Settings) -> Vec<String> {
    let Settings {
        profile,
        backend,
        windows,
        approval_policy,
        model,
        mcp,
        allow_login_shell,
        undo,
        tui,
        profile_names: _,
        workspace: _,
        home: _,
        recipe: _,
        warnings: _,
    } = wanted;
    let mut left_out = LeftOut::default();
    left_out.profile(&mut own.profile, profile);
    // Under `never`, to be asked at all is a way out of the sandbox.
    if (own.approval_policy, approval_policy)
        == (ApprovalPolicy::OnRequest, ApprovalPolicy::Untrusted)
    {
        own.approval_policy = approval_policy;
    }
    left_out.unless(own.approval_policy == approval_policy, "its approval policy");
    left_out.both(&mut own.allow_login_shell, allow_login_shell, "login shells");
    left_out.unless(own.undo == undo, "its undo setting");
    left_out.unless(own.backend == backend, "its backend");
    own.windows.private_desktop |= windows.private_desktop;
    left_out.unless(own.windows == windows, "its Windows sandbox settings");
    left_out.unless(own.model.asks_as(&model), "its model and provider settings");
    own.model.set_search(own.model.search.get().min(model.search.get()));
    left_out.unless(own.model.search.get() == model.search.get(), "web search");
    left_out.unless(own.tui == tui, "its terminal settings");
    left_out.unless(own.mcp == mcp, "its MCP servers");
    left_out.0
}

#[derive(Default)]
struct LeftOut(Vec<String>);

impl LeftOut {
    fn unless(&mut self, taken: bool, what: &str) {
        if !taken {
            self.0.push(what.to_owned());
        }
    }

    /// Keeps a permission only if both give it.
    fn both(&mut self, own: &mut bool, wanted: bool, what: &str) {
        *own &= wanted;
        self.unless(*own == wanted, what);
    }

    /// Keeps the items that both list.
    fn common<T: PartialEq>(&mut self, own: &mut Vec<T>, wanted: &[T], what: &str) {
        own.retain(|item| wanted.contains(item));
        self.unless(wanted.iter().all(|item| own.contains(item)), what);
    }

    fn profile(&mut self, own: &mut Profile, wanted: Profile) {
        let Profile {
            name,
            base,
            extra_roots,
            files,
            exclude_slash_tmp,
            exclude_tmpdir,
            network,
            denied_hosts,
            grants,
            environment,
            limits,
        } = wanted;
        let narrowed = own.base.map(|own| narrower_base(own, base, &files));
        if let Some(narrowed) = narrowed.filter(|_| own.name.starts_with(':')) {
            narrowed.name().clone_into(&mut own.name);
        }
        own.base = narrowed;
        self.unless(own.base == base, &format!("its choice of the profile {}", quoted(&name)));

        // The user's roots and rules all stay: without a root, its denials would go too.
        let same_roots = extra_roots.iter().all(|root| own.extra_roots.contains(root));
        self.unless(same_roots, "its workspace roots");
        self.files(&mut own.files, files);
        own.exclude_slash_tmp |= exclude_slash_tmp;
        own.exclude_tmpdir |= exclude_tmpdir;
        let same_folders =
            (own.exclude_slash_tmp, own.exclude_tmpdir) == (exclude_slash_tmp, exclude_tmpdir);
        self.unless(same_folders, "writing temporary folders");

        self.network(&mut own.network, network);
        add_missing(&mut own.denied_hosts, denied_hosts);
        self.grants(&mut own.grants, grants);
        self.environment(&mut own.environment, environment);
        self.limits(&mut own.limits, limits);
    }

    /// Even a `read` rule can loosen: it beats the built-in rule that hides a secret.
    fn files(&mut self, own: &mut Vec<FileRule>, wanted: Vec<FileRule>) {
        let new: Vec<_> = wanted.into_iter().filter(|rule| !own.contains(rule)).collect();
        for rule in new {
            match (rule.access, rule.path.as_str()) {
                (Access::Deny, _) => own.push(rule),
                (access, "") => self.0.push(format!("a {access} rule")),
                (access, path) => self.0.push(format!("the {access} rule on {}", quoted(path))),
            }
        }
    }

    fn network(&mut self, own: &mut Network, wanted: Network) {
        const WHAT: &str = "its network access";
        match (&mut *own, wanted) {
            (Network::Open, wanted) | (_, wanted @ Network::Off) => *own = wanted,
            (Network::Off, _) | (_, Network::Open) => self.unless(false, WHAT),
            (Network::Managed { allow, deny }, Network::Managed { allow: asked, deny: denied }) => {
                self.common(allow, &asked, WHAT);
                self.unless(deny.iter().all(|host| denied.contains(host)), "allowing denied hosts");
                add_missing(deny, denied);
            }
        }
    }

    fn grants(&mut self, own: &mut Grants, wanted: Grants) {
        let Grants {
            git,
            git_hooks: _,
            ssh_agent,
            gpu,
            local_binding,
            unix_sockets,
            published_ports,
            credentials,
        } = wanted;
        self.both(&mut own.git, git, "the git grant");
        self.both(&mut own.ssh_agent, ssh_agent, "the SSH agent");
        self.both(&mut own.gpu, gpu, "the GPU");
        self.both(&mut own.local_binding, local_binding, "local binding");
        self.common(&mut own.unix_sockets, &unix_sockets, "its Unix sockets");
        self.common(&mut own.published_ports, &published_ports, "its published ports");
        // Without its entry, a variable could reach the command with its real value.
        self.unless(own.credentials == credentials, "its credentials");
    }

    fn environment(&mut self, own: &mut EnvironmentFilter, wanted: EnvironmentFilter) {
        let EnvironmentFilter {
            inherit,
            ignore_default_excludes,
            provider_keys,
            exclude,
            set,
            include_only,
            granted,
            use_profile,
            snapshot,
        } = wanted;
        if own.inherit == Inherit::All || inherit == Inherit::None {
            own.inherit = inherit;
        }
        self.unless(own.inherit == inherit, "`inherit`");
        let keeps_secrets = &mut own.ignore_default_excludes;
        self.both(keeps_secrets, ignore_default_excludes, "`ignore_default_excludes`");
        self.both(&mut own.use_profile, use_profile, "`use_profile`");
        self.both(&mut own.snapshot, snapshot, "shell snapshots");
        add_missing(&mut own.provider_keys, provider_keys);
        add_missing(&mut own.exclude, exclude);

        // An empty list includes everything.
        let narrower = !include_only.is_empty()
            && include_only.iter().all(|pattern| own.include_only.contains(pattern));
        if own.include_only.is_empty() || narrower {
            own.include_only = include_only;
        } else {
            self.unless(own.include_only == include_only, "`include_only`");
        }
        own.granted.retain(|name, _| granted.contains_key(name));
        self.unless(own.set == set && own.granted == granted, "its variables");
    }

    fn limits(&mut self, own: &mut Limits, wanted: Limits) {
        fn lower<T: Ord>(own: Option<T>, wanted: Option<T>) -> Option<T> {
            own.into_iter().chain(wanted).min()
        }
        *own = Limits {
            timeout: lower(own.timeout, wanted.timeout),
            memory_bytes: lower(own.memory_bytes, wanted.memory_bytes),
            max_processes: lower(own.max_processes, wanted.max_processes),
        };
        self.unless(*own == wanted, "its higher limits");
    }
}

/// The widest built-in profile that allows no more than either.
fn narrower_base(own: BuiltIn, wanted: Option<BuiltIn>, wanted_files: &[FileRule]) -> BuiltIn {
    use BuiltIn::{DangerFullAccess, NoWrites, ReadOnly, Workspace, WritesOnly};
    let writes = wanted_files.iter().any(|rule| rule.access == Access::Write);
    match (own, wanted.unwrap_or(if writes { Workspace } else { ReadOnly })) {
        (DangerFullAccess, other) | (other, DangerFullAccess) => other,
        (WritesOnly, other) | (other, WritesOnly) => other,
        (Workspace, Workspace) => Workspace,
        (NoWrites, NoWrites) => NoWrites,
        _ => ReadOnly,
    }
}

pub(super) fn add_missing(own: &mut Vec<String>, more: Vec<String>) {
    let new: Vec<_> = more.into_iter().filter(|item| !own.contains(item)).collect();
    own.extend(new);
}
