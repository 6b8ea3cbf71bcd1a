//! Holds the filters and the token against the policy, on a model of the filtering platform.

use std::collections::BTreeMap;

use pinfold_policy::{Grants, Host, Network, Policy, Profile};
use proptest::prelude::*;
use proptest::sample::{select, subsequence};

use super::{planned, policy, seeded};
use crate::Backend;
use crate::windows::host::{Setup, WindowsHost};
use crate::windows::identity::{Opening, Sid};
use crate::windows::plan::WindowsPlan;
use crate::windows::plan::filters::Condition::{LocalPort, Loopback, Protocol, RemotePort};
use crate::windows::plan::filters::{self, Condition, Family, Layer};

const TCP: u8 = 6;
const UDP: u8 = 17;
const PROXY: u16 = 3128;
const SET_UP: [u16; 3] = [3000, 5432, 8080];
const BLOCKED: [u16; 4] = [53, 139, 445, 853];

fn host(proxy_port: Option<u16>) -> WindowsHost {
    let local = |id| Sid::new(5, &[21, 1, 2, 3, id]);
    let openings = SET_UP.into_iter().flat_map(Opening::of_port).chain([Opening::Loopback]);
    WindowsHost {
        setup: Setup::Ready { group: local(1002), proxy_port },
        openings: openings.zip((1010..).map(local)).collect(),
        ..WindowsHost::typical()
    }
}

fn granting(forwarded: &[u16], published: &[u16], local_binding: bool) -> Policy {
    let allow: Vec<_> = forwarded.iter().map(|port| format!("localhost:{port}")).collect();
    let network =
        if allow.is_empty() { Network::Off } else { Network::Managed { allow, deny: Vec::new() } };
    let grants = Grants { published_ports: published.into(), local_binding, ..Grants::default() };
    policy(&[]).with_settings(&Profile { network, grants, ..Profile::default() })
}

/// The account is in every opening's group, and the heaviest filter that matches decides.
fn passes(
    host: &WindowsHost,
    plan: &WindowsPlan,
    at: (Family, Layer),
    facts: &[Condition],
) -> bool {
    let disabled = plan.token.disabled(&host.openings.values().cloned().collect::<Vec<_>>());
    let enabled = host.openings.iter().filter(|(_, group)| !disabled.contains(group));
    let permits = enabled.flat_map(|(opening, _)| filters::for_opening(*opening));
    let all = permits.chain(filters::filters(plan.proxy_port));
    let here = all.filter(|filter| (filter.family, filter.layer) == at);
    let matching = here.filter(|filter| filter.conditions.iter().all(|it| facts.contains(it)));
    matching.max_by_key(|filter| filter.weight).is_none_or(|filter| filter.permits)
}

proptest! {
    #![proptest_config(seeded(24))]

    #[test]
    fn a_command_gets_the_proxy_and_its_own_grants_and_no_other_port(
        forwarded in subsequence(&SET_UP, 0..=2),
        mut published in subsequence(&SET_UP, 0..=2),
        local_binding in prop::bool::weighted(0.25),
        (family, icmp) in select(&[(Family::V4, 1), (Family::V6, 58)]),
        has_proxy: bool,
    ) {
        published.retain(|port| !forwarded.contains(port));
        let proxy = (has_proxy || !forwarded.is_empty()).then_some(PROXY);
        let (host, policy) = (host(proxy), granting(&forwarded, &published, local_binding));
        let plan = planned(&policy, &host, Backend::Elevated).unwrap();
        let passes = |layer, facts: &[Condition]| passes(&host, &plan, (family, layer), facts);

        for protocol in [TCP, UDP, icmp] {
            for port in SET_UP.into_iter().chain(BLOCKED).chain([80, PROXY]) {
                let serves = protocol == TCP && published.contains(&port);
                let is_allowed = policy.network().decide(&Host::localhost(), Some(port)).is_ok();
                let connects = serves || local_binding
                    || protocol == TCP && (is_allowed || proxy == Some(port));
                let connects = connects && protocol != icmp && !BLOCKED.contains(&port);
                // Choosing the other end's port gains nothing.
                for other in SET_UP {
                    let out = [Protocol(protocol), RemotePort(port), LocalPort(other), Loopback];
                    let back = [Protocol(protocol), LocalPort(port), RemotePort(other), Loopback];
                    prop_assert_eq!(passes(Layer::Connect, &out), connects, "{:?}", out);
                    prop_assert_eq!(passes(Layer::Accept, &back), serves || local_binding);
                    prop_assert!(!passes(Layer::Connect, &out[..3]));
                    prop_assert!(!passes(Layer::Accept, &back[..3]));
                }
            }
            prop_assert_eq!(passes(Layer::Bind, &[Protocol(protocol)]), protocol != icmp);
        }
    }
}

#[test]
fn a_port_that_is_not_set_up_is_refused_with_the_command_that_adds_it() {
    let refusal =
        |policy, host| planned(&policy, &host, Backend::Elevated).unwrap_err().to_string();
    assert_eq!(
        refusal(granting(&[5432, 6379], &[4000], false), host(Some(PROXY))),
        "refusing to run unsandboxed: only an administrator can add the filter that lets a command \
         connect to localhost:4000. Run `pinfold sandbox setup --port 4000 --port 6379` once."
    );
    let bare = WindowsHost { openings: BTreeMap::new(), ..host(None) };
    assert!(refusal(granting(&[], &[], true), bare).ends_with("Run `pinfold sandbox setup` once."));
    assert!(refusal(granting(&[53], &[], true), host(Some(PROXY))).contains("blocked as DNS"));
}

#[test]
fn grants_that_are_open_anyway_need_no_set_up() {
    let grants =
        Grants { published_ports: vec![4000], local_binding: true, gpu: true, ..Grants::default() };
    let profile = Profile { network: Network::Open, grants, ..Profile::default() };
    for backend in [Backend::RestrictedToken, Backend::Elevated] {
        let plan = planned(&policy(&[]).with_settings(&profile), &host(None), backend).unwrap();
        assert!(plan.token.logon.is_none_or(|logon| logon.openings.is_empty()));
    }
}
