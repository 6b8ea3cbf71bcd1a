//! The oracle for hosts. It is pure, so nothing here sends a packet.

use std::net::{IpAddr, Ipv4Addr, SocketAddr};

use pinfold_policy::{Denial, Host, HostPattern, Network};
use proptest::prelude::*;

fn managed(allow: &[&str], deny: &[&str]) -> Network {
    let owned = |texts: &[&str]| texts.iter().map(|&text| text.to_owned()).collect();
    Network::Managed { allow: owned(allow), deny: owned(deny) }
}

fn allows(network: &Network, host: &str, port: u16) -> bool {
    network.decide(&Host::parse(host).unwrap(), Some(port)).is_ok()
}

#[test]
fn every_spelling_of_a_name_meets_the_same_rule() {
    let network = managed(
        &["*.Example.test.", "bücher.test:443", "localhost:5432"],
        &["ＢＡＤ.example.test"],
    );
    let cases = [
        ("WWW.example.test.", 1, true),
        ("a.b.example.test", 1, true),
        ("example.test", 1, false),
        ("badexample.test", 1, false),
        ("Bad。example.test.", 1, false),
        ("xn--bcher-kva.test", 443, true),
        ("BÜCHER.test", 443, true),
        ("bücher.test", 80, false),
        ("[::1]", 5432, true),
        ("127.1", 5432, true),
        ("127.0.0.2", 5432, false),
    ];
    for (host, port, wanted) in cases {
        assert_eq!(allows(&network, host, port), wanted, "{host}");
    }
    for text in ["", ".", "a..test", "a.test..", "a b", "a%2etest", "a\0", "1.2.3.4.5", "fe80::1%1"]
    {
        assert_eq!(Host::parse(text), None, "{text}");
    }
}

#[test]
fn only_a_rule_of_its_own_opens_a_private_address() {
    let private = "0.0.0.0 10.1.2.3 100.64.0.1 127.0.0.9 169.254.0.1 172.16.0.1 192.168.0.1 224.0.0.1 \
                   255.255.255.255 :: ::1 ::ffff:10.1.2.3 ::10.1.2.3 64:ff9b::a01:203 2002:a01:203:: \
                   fd00::1 fe80::1 ff02::1";
    let name = Host::parse("a.test").unwrap();
    let leads = |network: &Network, text: &str| {
        network.decide_address(&name, SocketAddr::new(text.parse().unwrap(), 80))
    };
    let everything = managed(&["*", "a.test"], &["192.0.2.9"]);
    for address in private.split(' ') {
        assert!(!allows(&everything, address, 80), "{address}");
        let grant = leads(&everything, address).unwrap_err().grant;
        let pattern = grant.strip_prefix("--allow-host ").unwrap().trim_matches('\'');
        assert_eq!(leads(&managed(&[pattern], &[]), address), Ok(()));
    }
    for address in ["192.0.2.1", "2001:db8::1", "64:ff9b::c000:201"] {
        assert_eq!(leads(&managed(&["a.test"], &[]), address), Ok(()));
    }
    let denied = leads(&everything, "192.0.2.9").unwrap_err();
    assert_eq!(denied.rule, "a.test resolves to denied host 192.0.2.9");
}

#[test]
fn loopback_ports_are_forwarded_unless_denied() {
    let network =
        managed(&["localhost:1", "[::1]:2", "127.0.0.1:3", "localhost", "*:4"], &["localhost:3"]);
    assert_eq!(network.forwarded_ports().into_keys().collect::<Vec<_>>(), [1, 2]);
}

#[test]
fn a_closed_network_offers_the_one_host_where_that_would_help() {
    let grants = ["192.0.2.1:443", "[fd00::1]:80", "192.0.2.1:53", "*:443"];
    let wanted = [
        "--allow-host 192.0.2.1:443",
        "--allow-host '[fd00::1]:80'",
        "--allow-network",
        "--allow-network",
    ];
    assert_eq!(grants.map(|target| Denial::of_address(target).grant), wanted);
}

proptest! {
    #![proptest_config(pinfold_testkit::seeded(512))]

    #[test]
    fn a_host_is_its_own_pattern_and_deny_beats_allow(text in "[a-cxXß０.。:0-2_\\[\\]*-]{0,9}|\\PC{0,9}") {
        _ = text.parse::<HostPattern>();
        if let Some(host) = Host::parse(&text) {
            let (shown, with_port) = (host.to_string(), format!("{host}:80"));
            prop_assert_eq!(Host::parse(&shown), Some(host));
            prop_assert!(allows(&managed(&[&with_port], &[]), &text, 80));
            prop_assert!(!allows(&managed(&[&shown, "*"], &[&text]), &shown, 80));
        }
    }

    #[test]
    fn an_address_is_the_same_in_every_notation(number: u32) {
        let address = Ipv4Addr::from(number);
        let [a, b, c, d] = address.octets();
        let spellings = [
            number.to_string(),
            format!("{number:#X}"),
            format!("0{a:o}.{b:#x}.{}.", u16::from_be_bytes([c, d])),
            format!("[::FFFF:{address}]"),
        ];
        for text in spellings {
            prop_assert_eq!(Host::parse(&text), Some(Host::Address(IpAddr::V4(address))));
        }
    }
}
