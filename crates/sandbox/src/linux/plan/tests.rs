use pinfold_policy::{Access, Found, Identity, Kind, Origin, Rule};

use super::filter::{Action, Call, errno};
use super::supervision::FileDuty;
use super::*;

fn policy(fallback: Access, folders: &[(&str, Access)]) -> Policy {
    let found = Found::Present { kind: Kind::Folder, identity: Identity::default() };
    let rule = |access| Rule { access, origin: Origin::User("test".into()), found: found.clone() };
    Policy::from_rules(
        fixed("/w"),
        fallback,
        folders.iter().map(|(path, access)| (fixed(path), rule(*access))),
    )
}

/// The mounts, without those that every sandbox has.
fn mounts(policy: &Policy) -> Vec<String> {
    let steps = plan(policy, &LinuxHost::typical(), &Options::default()).unwrap().view;
    let shown =
        steps.iter().map(|step| step.to_string().split_whitespace().collect::<Vec<_>>().join(" "));
    shown.filter(|line| !line.contains(" /dev") && !line.contains(" /proc")).collect()
}

#[test]
fn only_changes_of_access_are_mounted() {
    use Access::*;
    let rules = [
        ("/w", Write),
        ("/w/more", Write),
        ("/w/a/b", Deny),
        ("/w/a/b/c/d", Write),
        ("/x", Deny),
        ("/y", Read),
    ];
    let wanted = [
        "pin /w/a",
        "writable /w",
        "empty /w/a/b",
        "folder /w/a/b/c",
        "folder /w/a/b/c/d",
        "writable /w/a/b/c/d",
        "hide /x",
        "seal /w/a/b",
    ];
    assert_eq!(mounts(&policy(Read, &rules)), wanted);
}

#[test]
fn a_profile_that_lists_what_it_reads_starts_from_an_empty_root() {
    let policy = policy(Access::Deny, &[("/usr", Access::Read), ("/w", Access::Write)]);
    assert_eq!(
        mounts(&policy),
        ["empty /", "folder /usr", "read-only /usr", "folder /w", "writable /w", "seal /"]
    );
}

fn lacking(facilities: &[Facility], landlock: u32) -> LinuxHost {
    let lack =
        |facility: &Facility| (*facility, Refusal::new(format!("no {facility:?}"), "Fix it"));
    LinuxHost { landlock, lacks: facilities.iter().map(lack).collect(), ..LinuxHost::typical() }
}

const NO_VIEW: [Facility; 2] =
    [Facility::Backend(Backend::Namespaces), Facility::Backend(Backend::Bubblewrap)];

#[test]
fn a_current_host_needs_no_supervisor_and_an_older_one_only_for_sockets() {
    let duty = |landlock| {
        let plan =
            plan(&policy(Access::Read, &[]), &lacking(&[], landlock), &Options::default()).unwrap();
        plan.supervision.map(|supervision| supervision.files)
    };
    assert_eq!((duty(9), duty(8)), (None, Some(FileDuty::None)));
}

#[test]
fn without_the_supervisor_what_landlock_cannot_scope_is_refused() {
    let refused = |landlock, call| {
        let host = lacking(&[Facility::Supervisor], landlock);
        let plan = plan(&policy(Access::Read, &[]), &host, &Options::default()).unwrap();
        plan.filter
            .rules
            .iter()
            .any(|rule| rule.call == call && rule.action != Action::Fail(errno::EAFNOSUPPORT))
    };
    assert!(refused(5, Call::kill) && !refused(6, Call::kill));
    assert!(refused(8, Call::socket) && !refused(9, Call::socket));
}

#[test]
fn without_namespaces_only_plans_that_hide_something_writable_intercept_every_open() {
    let duty = |hidden: &[(&str, Access)]| {
        let policy = policy(Access::Read, &[&[("/w", Access::Write)], hidden].concat());
        let plan = plan(&policy, &lacking(&NO_VIEW, 6), &Options::default()).unwrap();
        assert_eq!(plan.backend, Backend::Landlock);
        plan.supervision.unwrap().files
    };
    assert_eq!(duty(&[]), FileDuty::Changes);
    assert_eq!(duty(&[("/home/.ssh", Access::Deny)]), FileDuty::Listings);
    assert_eq!(duty(&[("/w/secrets", Access::Deny)]), FileDuty::Opens);
}

fn with_bwrap(rules: &[(&str, Access, Kind)], host: LinuxHost) -> LinuxPlan {
    let rules = [&[("/w", Access::Write, Kind::Folder)], rules].concat();
    let rule = |(path, access, kind)| {
        let found = Found::Present { kind, identity: Identity::default() };
        (fixed(path), Rule { access, origin: Origin::User("test".into()), found })
    };
    let policy = Policy::from_rules(fixed("/w"), Access::Read, rules.into_iter().map(rule));
    let host = LinuxHost { lacks: lacking(&NO_VIEW[..1], 0).lacks, ..host };
    plan(&policy, &host, &Options::default()).unwrap()
}

#[test]
fn bwrap_gets_the_view_with_the_pins_out_of_sight() {
    let plan = with_bwrap(&[("/w/a/b/.git", Access::Read, Kind::Folder)], LinuxHost::typical());
    let shown = plan.bwrap.unwrap().to_string().replace("\n ", "");
    let wanted = "--ro-bind /w /w --tmpfs /w/a/b --tmpfs /w/a --bind /w /w --ro-bind /w/a/b/.git /w/a/b/.git\n";
    assert!(shown.ends_with(wanted) && shown.contains("--unshare-net"), "{shown}");
}

#[test]
fn for_a_thread_bwrap_makes_no_network_of_its_own() {
    let call =
        with_bwrap(&[], LinuxHost { for_a_thread: true, ..LinuxHost::typical() }).bwrap.unwrap();
    assert!(call.shared_network.is_some() && !call.to_string().contains("--unshare-net"), "{call}");
}

#[test]
fn under_bwrap_the_supervisor_guards_only_files_in_writable_folders() {
    let duty = |rule| with_bwrap(&[rule], LinuxHost::typical()).supervision.map(|plan| plan.files);
    assert_eq!(duty(("/w/secrets", Access::Deny, Kind::Folder)), None);
    assert_eq!(duty(("/home/.netrc", Access::Deny, Kind::File)), None);
    assert_eq!(duty(("/w/.git", Access::Read, Kind::File)), Some(FileDuty::Changes));
    assert_eq!(duty(("/w/.env", Access::Deny, Kind::File)), Some(FileDuty::Opens));
}

#[test]
fn what_bwrap_cannot_enforce_goes_to_landlock() {
    let typical = LinuxHost::typical;
    assert_eq!(with_bwrap(&[], typical()).backend, Backend::Bubblewrap);
    assert_eq!(
        with_bwrap(&[], LinuxHost { is_root: true, ..typical() }).backend,
        Backend::Landlock
    );
    let names: Vec<_> = (0..3000).map(|number| format!("/w/{number}")).collect();
    let many: Vec<_> =
        names.iter().map(|name| (name.as_str(), Access::Read, Kind::Folder)).collect();
    assert_eq!(with_bwrap(&many, typical()).backend, Backend::Landlock);
}

#[test]
fn a_host_with_no_backend_is_told_why_for_each() {
    let host = lacking(&[&NO_VIEW[..], &[Facility::Supervisor]].concat(), 6);
    let refusal = plan(&policy(Access::Read, &[]), &host, &Options::default()).unwrap_err();
    assert!(
        refusal.condition.contains("Namespaces")
            && refusal.condition.contains("needs the supervisor")
    );
}

#[test]
fn a_host_that_cannot_enforce_is_refused_with_the_way_out() {
    let way_out =
        |host| plan(&policy(Access::Read, &[]), &host, &Options::default()).unwrap_err().way_out;
    assert!(way_out(LinuxHost { landlock: 0, ..LinuxHost::typical() }).contains("lsm="));
    assert!(
        way_out(LinuxHost { landlock: 0, is_wsl1: true, ..LinuxHost::typical() })
            .contains("wsl --set-version")
    );
}

#[test]
fn a_rule_on_the_kernels_own_folders_is_refused() {
    let refusal = plan(
        &policy(Access::Read, &[("/proc/net", Access::Deny)]),
        &LinuxHost::typical(),
        &Options::default(),
    );
    assert!(refusal.unwrap_err().condition.contains("/proc/net"));
}
