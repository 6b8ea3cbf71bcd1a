use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Access, Found, Glob, Grants, Network, Origin, Policy, Profile, WindowsLevel};

use super::{WithNetwork, path, planned, policy, rule};
use crate::windows::host::{Home, Setup, WindowsHost};
use crate::{Backend, Host, Options, Plan, Refusal};

#[track_caller]
fn assert_refused<T: std::fmt::Debug>(result: Result<T, Refusal>, words: &str) {
    let message = result.unwrap_err().to_string();
    assert!(message.starts_with("refusing to run unsandboxed: "), "{message}");
    assert!(message.contains(words), "{words:?} is missing from {message:?}");
}

fn at_level(policy: &Policy, setup: Setup, level: WindowsLevel) -> Result<Plan, Refusal> {
    let mut options = Options::default();
    options.windows.level = level;
    let host = WindowsHost { setup, ..WindowsHost::typical() };
    crate::plan(policy, &Host::Windows(host.into()), &options)
}

#[test]
fn auto_is_elevated_once_set_up_and_otherwise_nothing() {
    use WindowsLevel::{Auto, Disabled, Elevated, RestrictedToken};
    let (policy, ready) = (policy(&[]), WindowsHost::typical().setup);
    let backend = |setup, level| at_level(&policy, setup, level).unwrap().backend();
    assert_eq!(backend(ready.clone(), Auto), Some(Backend::Elevated));
    assert_eq!(backend(Setup::Absent, RestrictedToken), Some(Backend::RestrictedToken));
    assert!(matches!(at_level(&policy, Setup::Absent, Auto), Ok(Plan::Unenforced(_))));
    assert!(matches!(at_level(&policy, ready, Disabled), Ok(Plan::Unenforced(_))));
    assert_refused(at_level(&policy, Setup::Absent, Elevated), "Run `pinfold sandbox setup`");
    assert_refused(at_level(&policy, Setup::Unfinished, Auto), "did not finish");
    assert_refused(at_level(&policy, Setup::Unknown("it is torn".into()), Auto), "it is torn");
}

#[test]
fn the_managed_network_needs_set_up_and_a_port() {
    let managed = Network::Managed { allow: vec!["a.test".into()], deny: Vec::new() };
    let policy = policy(&[]).with_network(managed);
    for level in [WindowsLevel::Auto, WindowsLevel::RestrictedToken, WindowsLevel::Elevated] {
        assert_refused(at_level(&policy, Setup::Absent, level), "needs the elevated level");
        let portless = Setup::Ready { group: WindowsHost::typical().user, proxy_port: None };
        assert_refused(at_level(&policy, portless, level), "--proxy-port");
    }
}

#[test]
fn a_thread_gets_the_proxy_unasked_only_where_that_changes_no_level() {
    let port = |setup, backend| {
        let host = WindowsHost { setup, ..WindowsHost::typical() };
        crate::windows::plan::port_for_proxy(&host, &Options { backend, ..Options::default() })
    };
    let ready = || WindowsHost::typical().setup;
    assert_eq!(port(ready(), None), Some(3128));
    assert_eq!(port(ready(), Some(Backend::RestrictedToken)), None);
    assert_eq!(port(Setup::Absent, None), None);
}

#[test]
fn the_restricted_token_refuses_all_but_plain_write_rules() {
    let limited = [rule(&path(r"C:\work"), Access::Read)];
    let reopened = [(r"C:\work\a", Access::Read), (r"C:\work\a\b", Access::Write)];
    for (policy, words) in [
        (policy(&[(r"C:\keys", Access::Deny)]), r"cannot hide C:\keys"),
        (Policy::from_rules(path(r"C:\work"), Access::Deny, limited), "cannot limit reads"),
        (policy(&reopened), r"C:\work\a\b writable under the read-only C:\work\a"),
        (policy(&[]).with_network(Network::Off), "cannot close the network"),
    ] {
        let host = WindowsHost::typical();
        assert_refused(planned(&policy, &host, Backend::RestrictedToken), words);
        assert_eq!(
            planned(&policy, &host, Backend::Elevated).unwrap().backend(),
            Backend::Elevated
        );
    }
}

#[test]
fn both_levels_refuse_what_gets_no_entry() {
    let work = path(r"C:\work");
    let (later, mut missing) = rule(&path(r"C:\work\later"), Access::Read);
    missing.found = Found::Missing { nearest_existing: work.clone() };
    let reserving = [rule(&work, Access::Write), (later, missing)];
    let posix = PathUri::from_spelling(Convention::Posix, "/work").unwrap();
    let many: Vec<_> = (0..1000).map(|n| format!(r"C:\work\{n}")).collect();
    let many: Vec<_> = many.iter().map(|name| (name.as_str(), Access::Read)).collect();
    let host = WindowsHost {
        home: Some(Home { path: path(r"C:\Users\me"), contents: Vec::new() }),
        state_folder: Some(path(r"C:\Users\me\AppData\state")),
        ..WindowsHost::typical()
    };
    for (policy, words) in [
        (Policy::from_rules(work, Access::Read, reserving), "which does not exist"),
        (Policy::from_rules(posix, Access::Read, []), "/work is not a Windows path"),
        (policy(&[(r"\\server\share\a", Access::Write)]), "not on a local drive"),
        (policy(&[(r"C:\Users\me", Access::Write)]), "a whole drive or profile"),
        (policy(&[(r"D:\", Access::Write)]), "a whole drive or profile"),
        (policy(&[(r"C:\Users\me\AppData", Access::Write)]), "the sandbox's own records"),
        (policy(&many), "more than 1000 paths"),
    ] {
        let policy = policy.with_network(Network::Open);
        assert_refused(planned(&policy, &host, Backend::RestrictedToken), words);
        assert_refused(planned(&policy, &host, Backend::Elevated), words);
    }
}

#[test]
fn a_pattern_is_refused_where_a_command_could_match_it() {
    let with_glob = |base| {
        let (pattern, origin) = ("*.pem".into(), Origin::Dotenv);
        policy(&[]).with_globs(vec![Glob { base: path(base), pattern, ignore_case: true, origin }])
    };
    let plan = |base, backend| planned(&with_glob(base).unwrap(), &WindowsHost::typical(), backend);
    assert_refused(plan(r"C:\work", Backend::Elevated), "future names");
    assert_refused(plan(r"C:\keys", Backend::RestrictedToken), "cannot hide what matches");
    assert!(plan(r"C:\keys", Backend::Elevated).is_ok());
}

#[test]
fn grants_that_windows_cannot_narrow_are_refused() {
    let none = Grants::default;
    for (grants, flag) in [
        (Grants { git: true, ..none() }, "--allow-git"),
        (Grants { unix_sockets: vec!["s".into()], ..none() }, "--allow-unix-socket"),
    ] {
        let policy = policy(&[]).with_settings(&Profile { grants, ..Profile::default() });
        assert_refused(planned(&policy, &WindowsHost::typical(), Backend::Elevated), flag);
    }
}

#[test]
fn denials_are_logged_only_where_there_is_a_proxy() {
    let options = Options { log_denials: true, ..Options::default() };
    let host = Host::Windows(WindowsHost::typical().into());
    let plan = |network| crate::plan(&policy(&[]).with_network(network), &host, &options);
    assert_refused(plan(Network::Open), "nothing to log");
    assert_refused(plan(Network::Off), "Drop `--log-denials`");
    assert!(plan(Network::Managed { allow: vec!["a.test".into()], deny: Vec::new() }).is_ok());
}

#[test]
fn another_platforms_backend_is_refused() {
    let result = planned(&policy(&[]), &WindowsHost::typical(), Backend::Seatbelt);
    assert_refused(result, "is for macOS, and this is Windows");
}
