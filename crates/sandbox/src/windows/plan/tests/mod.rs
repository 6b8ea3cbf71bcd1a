pub mod model;
mod network;
mod oracle;
mod refusals;

use std::collections::BTreeSet;

use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Access, Found, Identity, Kind, Network, Origin, Policy, Profile, Rule};

use super::WindowsPlan;
use super::filters;
use super::token::Token;
use crate::windows::host::WindowsHost;
use crate::windows::identity::{Account, Installation, Opening, Sid};
use crate::{Backend, Host, Options, Plan, Refusal};

pub use pinfold_testkit::seeded;

pub fn path(spelling: &str) -> PathUri {
    PathUri::from_spelling(Convention::Windows, spelling).unwrap()
}

/// Names with a dot inside are files.
pub fn kind_of(path: &PathUri) -> Kind {
    let name = path.file_name().unwrap_or_default();
    if name.iter().skip(1).any(|&byte| byte == b'.') { Kind::File } else { Kind::Folder }
}

pub fn rule(path: &PathUri, access: Access) -> (PathUri, Rule) {
    let found = Found::Present { kind: kind_of(path), identity: Identity::default() };
    (path.clone(), Rule { access, origin: Origin::User("--test".into()), found })
}

pub trait WithNetwork {
    fn with_network(self, network: Network) -> Self;
}

impl WithNetwork for Policy {
    fn with_network(self, network: Network) -> Self {
        self.with_settings(&Profile { network, ..Profile::default() })
    }
}

/// Reads everything, writes `C:\work`, and has these rules and an open network.
pub fn policy(rules: &[(&str, Access)]) -> Policy {
    let rules = [(r"C:\work", Access::Write)].iter().chain(rules);
    let rules = rules.map(|(spelling, access)| rule(&path(spelling), *access));
    Policy::from_rules(path(r"C:\work"), Access::Read, rules).with_network(Network::Open)
}

pub fn planned(
    policy: &Policy,
    host: &WindowsHost,
    backend: Backend,
) -> Result<WindowsPlan, Refusal> {
    let options = Options { backend: Some(backend), ..Options::default() };
    match crate::plan(policy, &Host::Windows(host.clone().into()), &options)? {
        Plan::Windows(plan) => Ok(*plan),
        other => panic!("{other:?}"),
    }
}

pub fn logon_sid() -> Sid {
    Sid::new(5, &[5, 0, 99])
}

pub fn offline_token(keeps_session: bool) -> Token {
    let mut options = Options::default();
    options.windows.private_desktop = !keeps_session;
    match super::plan(&policy(&[]).with_network(Network::Off), &WindowsHost::typical(), &options) {
        Ok(Plan::Windows(plan)) => plan.token,
        other => panic!("{other:?}"),
    }
}

#[test]
fn a_token_keeps_the_systems_groups_and_the_session_only_for_the_users_desktop() {
    let local = |id| Sid::new(5, &[21, 1, 2, 3, id]);
    let (users, domains) = (Sid::new(5, &[32, 545]), Sid::new(5, &[21, 7, 8, 9, 1100]));
    let groups =
        [Sid::everyone(), users, domains, local(513), local(1002), local(1234), logon_sid()];
    assert_eq!(offline_token(false).disabled(&groups), [local(1234), logon_sid()]);
    assert_eq!(offline_token(true).disabled(&groups), [local(1234)]);
    let own = planned(&policy(&[]), &WindowsHost::typical(), Backend::RestrictedToken).unwrap();
    assert_eq!(own.token.disabled(&groups), []);
}

#[test]
fn the_ssh_agent_is_reached_through_a_pipe_at_both_levels() {
    let mut profile = Profile { network: Network::Open, ..Profile::default() };
    profile.grants.ssh_agent = true;
    let policy = policy(&[]).with_settings(&profile);
    for backend in [Backend::RestrictedToken, Backend::Elevated] {
        let plan = |named: Option<&str>| {
            let host = WindowsHost { ssh_agent: named.map(Into::into), ..WindowsHost::typical() };
            planned(&policy, &host, backend)
        };
        let pipe = |named| plan(named).unwrap().ssh_agent.unwrap();
        assert_eq!(pipe(None), r"\\.\pipe\openssh-ssh-agent");
        assert_eq!(pipe(Some("//./PIPE/pageant")), r"\\.\PIPE\pageant");
        for other in ["/tmp/ssh-x/agent.1", r"\\server\pipe\agent", "é"] {
            assert!(plan(Some(other)).unwrap_err().condition.contains("only to a named pipe"));
        }
        let variables = plan(None).unwrap().variables(&policy, None, Some("relay"));
        assert!(variables.contains(&("SSH_AUTH_SOCK".into(), "relay".into())));
    }
}

#[test]
fn the_account_follows_the_network() {
    let managed = Network::Managed { allow: vec!["a.test".into()], deny: Vec::new() };
    for (network, backend, account) in [
        (Network::Off, Backend::Elevated, Account::Offline),
        (Network::Open, Backend::Elevated, Account::Online),
        (managed, Backend::RestrictedToken, Account::Offline),
    ] {
        let plan = planned(&policy(&[]).with_network(network), &WindowsHost::typical(), backend);
        assert_eq!(plan.unwrap().token.logon.unwrap().account, account);
    }
}

#[test]
fn names_and_guids_are_stable_and_belong_to_one_user() {
    let of = |id| Installation::of(&Sid::new(5, &[21, 1, 2, 3, id]), &r"C:\State");
    assert_eq!(of(1001).account(Account::Offline), "pinfold-off-1fd540ee");
    assert_eq!(of(1001).key("block DNS on IPv4"), 0x0e37b40198a532b4c670624b389baa52);
    assert_eq!(of(1001).group_for(Opening::Listen(80)), "pinfold-1fd540ee-at-80");
    assert_eq!(filters::for_opening(Opening::Connect(80))[0].name, "permit to-80 outbound on IPv4");
    let openings = [Opening::Loopback, Opening::Connect(80), Opening::Listen(80)];
    let names = openings.into_iter().flat_map(filters::for_opening).map(|filter| filter.name);
    assert_eq!(names.chain(filters::every_name()).collect::<BTreeSet<_>>().len(), 26);
    let keys = |id| filters::every_name().map(move |name| of(id).key(&name));
    assert_eq!(keys(1001).chain(keys(1002)).collect::<BTreeSet<_>>().len(), 36);
}

#[test]
fn the_real_user_is_never_a_restricting_sid() {
    let host = WindowsHost::typical();
    let token = planned(&policy(&[]), &host, Backend::RestrictedToken).unwrap().token;
    let sandbox = Sid::capability("launch");
    assert!(!token.restricting(host.user.clone(), &[], &sandbox).contains(&host.user));
    assert_eq!(Sid::parse(&sandbox.to_bytes()), Some(sandbox));
}

#[test]
fn the_variables_name_one_temporary_folder_and_keep_the_users_git_settings() {
    let given = [("Temp", "mine"), ("GIT_CONFIG_COUNT", "2")];
    let policy = policy(&[]).with_variables(given.map(|(a, b)| (a.into(), b.into())).into());
    let added = |backend, private_tmp: Option<&str>| {
        let plan = planned(&policy, &WindowsHost::typical(), backend).unwrap();
        let all = plan.variables(&policy, private_tmp.map(Into::into), None);
        let lines = all[2..].iter().map(|(a, b)| format!("{}={}", a.display(), b.display()));
        lines.collect::<Vec<_>>().join(" ")
    };
    assert_eq!(
        added(Backend::RestrictedToken, None),
        "TEMP=mine TMP=mine TMPDIR=mine \
         GIT_CONFIG_KEY_2=http.sslBackend GIT_CONFIG_VALUE_2=openssl GIT_CONFIG_COUNT=3"
    );
    assert_eq!(
        added(Backend::Elevated, Some("t")),
        "TEMP=t TMP=t TMPDIR=t GIT_CONFIG_KEY_2=safe.directory GIT_CONFIG_VALUE_2=* \
         GIT_CONFIG_KEY_3=http.sslBackend GIT_CONFIG_VALUE_3=openssl GIT_CONFIG_COUNT=4"
    );
}
