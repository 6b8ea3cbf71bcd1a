//! No detour leads to a host that is not allowed.

use std::io::{self, Write};
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicU8, Ordering};

use pinfold_proxy::{Pending, Resolve, Settings};

use crate::rig::*;
use crate::site::{PAGE, Site, certified, header};

#[test]
fn a_refusal_names_the_host_and_the_grant_and_looks_nothing_up() {
    let (rig, site) = (Rig::allowing(&["a.test"]), Site::plain());
    let target = format!("b.test:{}", site.port);
    let wanted = format!(
        "Sandbox denied connection to {target} (not an allowed host). To allow: --allow-host {target}"
    );
    let tunnel = format!("CONNECT {target} HTTP/1.1\r\nHost: a.test\r\n\r\n");
    for answer in [rig.get("B.test.", site.port, ""), rig.send(&tunnel)] {
        assert!(answer.starts_with(&format!("HTTP/1.1 403 {wanted}\r\n")), "{answer}");
        assert!(answer.ends_with(&format!("\r\n\r\n{wanted}\n")), "{answer}");
    }
    assert_eq!(rig.denied_targets(), [&*target; 2]);
    assert!(rig.witness.looked_up.lock().unwrap().is_empty() && site.seen().is_empty());
}

#[test]
fn a_redirect_is_the_client_s_to_follow_and_is_checked_again() {
    let site = Site::answering(None, |_| {
        "HTTP/1.1 302 Found\r\nLocation: http://b.test/\r\nContent-Length: 0\r\n\r\n".to_owned()
    });
    let rig = Rig::allowing(&["a.test"]);
    let mut client = connect(rig.address);
    let mut get =
        |name| exchange(&mut client, &format!("GET http://{name}:{}/ HTTP/1.1\r\n\r\n", site.port));
    assert_eq!(header(&get("a.test"), "location"), Some("http://b.test/"));
    assert_eq!(status(&get("b.test")), 403);
    assert_eq!(site.seen().len(), 1);
}

#[test]
fn a_host_header_cannot_name_another_host() {
    let (rig, site) = (Rig::allowing(&["a.test", "also.test"]), Site::plain());
    let url = format!("http://a.test:{}/", site.port);
    let cases = [
        ("Host: b.test", 403),
        ("Host: a.test\r\nHost: b.test", 400),
        ("Host: b.test@a.test", 400),
        ("Host: a.test:b.test", 400),
        ("Host: a.test, b.test", 400),
        ("Host: also.test", 200),
    ];
    for (lines, wanted) in cases {
        let answer = rig.send(&format!("GET {url} HTTP/1.1\r\n{lines}\r\n\r\n"));
        assert_eq!(status(&answer), wanted, "{lines}");
        // Inside a tunnel too, and not only in its first request.
        let mut tunnel = rig.tunnel("a.test", site.port);
        assert_eq!(
            exchange(&mut tunnel, "GET http://b.test/ HTTP/1.1\r\nHost: a.test\r\n\r\n"),
            PAGE
        );
        let answer = exchange(&mut tunnel, &format!("GET / HTTP/1.1\r\n{lines}\r\n\r\n"));
        assert_eq!(status(&answer), wanted, "{lines}");
    }
    assert!(!site.seen().concat().contains("b.test"), "{:?}", site.seen());
    assert_eq!(rig.denied_targets(), [&*format!("b.test:{}", site.port); 2]);
}

#[test]
fn a_tls_name_cannot_be_another_host_s() {
    let (config, authority) = certified(&["a.test", "b.test"]);
    let (rig, site) = (Rig::allowing(&["a.test"]), Site::answering(Some(config), |_| PAGE.into()));
    let request = "GET / HTTP/1.1\r\n\r\n";
    let mut honest = secure(rig.tunnel("a.test", site.port), "a.test", &authority);
    assert_eq!(exchange(&mut honest, request), PAGE);

    let mut fronting = secure(rig.tunnel("a.test", site.port), "b.test", &authority);
    let error = fronting.write_all(request.as_bytes()).unwrap_err().to_string();
    assert!(error.contains("AccessDenied"), "{error}");

    // Nor when the greeting comes in crumbs.
    let mut crumbs = secure(rig.tunnel("a.test", site.port), "b.test", &authority);
    let mut hello = Vec::new();
    crumbs.conn.write_tls(&mut hello).unwrap();
    crumbs.sock.set_nodelay(true).unwrap();
    for part in hello[5..].chunks(40) {
        let record = [&[0x16, 3, 1, 0, part.len() as u8], part].concat();
        record.iter().for_each(|&byte| crumbs.sock.write_all(&[byte]).unwrap());
    }
    assert_eq!(rest(crumbs.sock)[0], 0x15);
    assert_eq!(rig.denied_targets(), [&*format!("b.test:{}", site.port); 2]);
    assert_eq!(site.seen().len(), 1);
}

#[test]
fn a_name_does_not_open_the_private_address_that_it_leads_to() {
    let site = Site::plain();
    let rig = Rig::of(Settings::new(managed(&["a.test", "*"], &[])), |_| {});
    let answer = rig.get("a.test", site.port, "");
    let wanted = format!(
        "(a.test resolves to a private address). To allow: --allow-host 127.0.0.1:{}\n",
        site.port
    );
    assert!(answer.ends_with(&wanted), "{answer}");
    for spelling in ["localhost", "x.localhost", "2130706433", "0x7f.1", "[::ffff:127.0.0.1]"] {
        assert_eq!(status(&rig.get(spelling, site.port, "")), 403, "{spelling}");
    }
    assert!(site.seen().is_empty());
}

#[test]
fn the_address_that_was_checked_is_the_one_that_is_used() {
    /// Answers with an address that is not allowed: beside the right one, and later alone.
    struct Fickle(AtomicU8);
    impl Resolve for Fickle {
        fn resolve(&self, _: &str) -> Pending<io::Result<Vec<IpAddr>>> {
            let is_first = self.0.fetch_add(1, Ordering::Relaxed) == 0;
            let found = [[127, 0, 0, 2]].into_iter().chain(is_first.then_some([127, 0, 0, 1]));
            Box::pin(async { Ok(found.map(IpAddr::from).collect()) })
        }
    }
    let site = Site::plain();
    let rig = Rig::with(&["a.test"], |settings| settings.resolver = Arc::new(Fickle(0.into())));
    assert_eq!(rig.get("a.test", site.port, ""), PAGE);
    assert_eq!(status(&rig.get("a.test", site.port, "")), 403);
    assert_eq!(rig.denied_targets(), [format!("127.0.0.2:{}", site.port)]);
}
