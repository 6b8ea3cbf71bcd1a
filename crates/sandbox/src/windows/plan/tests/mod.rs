pub mod model;
mod oracle;
mod refusals;

use std::collections::BTreeSet;

use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Access, Found, Identity, Kind, Network, Origin, Policy, Profile, Rule};

use super::WindowsPlan;
use super::filters::{self, Condition, Family, Layer};
use crate::windows::host::WindowsHost;
use crate::windows::identity::{Account, Installation, Sid};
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
fn only_the_proxy_gets_through_the_filters() {
    let passes = |proxy, family, layer, facts: &[Condition]| {
        let all = filters::filters(proxy).into_iter();
        let here = all.filter(|filter| (filter.family, filter.layer) == (family, layer));
        let matching = here.filter(|filter| filter.conditions.iter().all(|it| facts.contains(it)));
        matching.max_by_key(|filter| filter.weight).is_none_or(|filter| filter.permits)
    };
    use Condition::{Loopback, Protocol, RemotePort};
    for (family, icmp) in [(Family::V4, 1), (Family::V6, 58)] {
        for proxy in [None, Some(3128), Some(53)] {
            for protocol in [6, 17, icmp] {
                for port in [53, 80, 139, 445, 853, 3128] {
                    let local = [Protocol(protocol), RemotePort(port), Loopback];
                    let wanted = (proxy, protocol, port) == (Some(3128), 6, 3128);
                    assert_eq!(passes(proxy, family, Layer::Connect, &local), wanted);
                    assert!(!passes(proxy, family, Layer::Connect, &local[..2]));
                    assert!(!passes(proxy, family, Layer::Accept, &local));
                }
            }
            assert!(!passes(proxy, family, Layer::Bind, &[Protocol(icmp)]));
            assert!(passes(proxy, family, Layer::Bind, &[Protocol(6)]));
        }
    }
}

#[test]
fn names_and_guids_are_stable_and_belong_to_one_user() {
    let of = |id| Installation::of(&Sid::new(5, &[21, 1, 2, 3, id]), &r"C:\State");
    assert_eq!(of(1001).account(Account::Offline), "pinfold-off-1fd540ee");
    assert_eq!(of(1001).key("block DNS on IPv4"), 0x0e37b40198a532b4c670624b389baa52);
    let keys = |id| filters::every_name().map(move |name| of(id).key(&name));
    assert_eq!(keys(1001).chain(keys(1002)).collect::<BTreeSet<_>>().len(), 36);
}

#[test]
fn the_real_user_is_never_a_restricting_sid() {
    let host = WindowsHost::typical();
    let token = planned(&policy(&[]), &host, Backend::RestrictedToken).unwrap().token;
    let sandbox = Sid::capability("launch");
    assert!(!token.restricting(host.user.clone(), None, &sandbox).contains(&host.user));
    assert_eq!(Sid::parse(&sandbox.to_bytes()), Some(sandbox));
}

#[test]
fn the_variables_name_one_temporary_folder_and_keep_the_users_git_settings() {
    let given = [("Temp", "mine"), ("GIT_CONFIG_COUNT", "2")];
    let policy = policy(&[]).with_variables(given.map(|(a, b)| (a.into(), b.into())).into());
    let added = |backend, private_tmp: Option<&str>| {
        let plan = planned(&policy, &WindowsHost::typical(), backend).unwrap();
        let all = plan.variables(&policy, private_tmp.map(Into::into));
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
