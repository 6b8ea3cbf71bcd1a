//! A malformed, oversized or stalled request is refused, and harms no other.

use std::io::Write;
use std::net::Shutdown;
use std::time::Duration;

use proptest::prelude::*;
use proptest::sample::select;

use crate::rig::*;
use crate::site::{PAGE, Site, echo, header, listen};

#[test]
fn a_malformed_or_oversized_request_is_refused() {
    let (rig, port) = (Rig::allowing(&["a.test"]), listen(echo));
    let mut bystander = rig.tunnel("a.test", port);
    let malformed = [
        "GET / HTTP/1.1\r\nHost: a.test",
        "GET ftp://a.test/ HTTP/1.1",
        "GET http://a.test:99999/ HTTP/1.1",
        "GET http://a..test/ HTTP/1.1",
        "CONNECT a.test HTTP/1.1",
        "CONNECT a.test:0 HTTP/1.1",
        "POST http://a.test/ HTTP/1.1\r\nContent-Length: 1\r\nContent-Length: 2",
        "\x04\x01 nonsense",
    ];
    for head in malformed {
        assert_eq!(status(&rig.send(&format!("{head}\r\n\r\n"))), 400, "{head}");
    }
    let mut endless = connect(rig.address);
    endless.write_all(b"GET http://a.test/ HTTP/1.1\r\nX: ").unwrap();
    assert!((0..4096).any(|_| endless.write_all(&[b'x'; 1 << 16]).is_err()));
    assert_echoes(&mut bystander);
}

#[test]
fn a_body_ends_in_the_same_place_for_the_server() {
    let (rig, site) = (Rig::allowing(&["a.test"]), Site::plain());
    let request = format!(
        "POST http://a.test:{}/ HTTP/1.1\r\nContent-Length: 2\r\nTransfer-Encoding: chunked\r\n\r\n\
         1\r\nx\r\n0\r\n\r\n",
        site.port
    );
    rig.send(&request);
    let framing =
        ["content-length", "transfer-encoding"].map(|it| header(&site.seen()[0], it).is_some());
    assert_eq!(framing, [false, true]);
}

#[test]
fn a_stalled_handshake_is_dropped_and_an_idle_tunnel_is_not() {
    let patient = Duration::from_millis(500);
    let (rig, port) =
        (Rig::with(&["a.test"], |settings| settings.patience = patient), listen(echo));
    let mut idle = rig.tunnel("a.test", port);
    let to_proxy = ["", "GET http://a.test/ HTTP/1.1\r\n", "\x05", "\x05\x01\0\x05\x01"];
    let to_proxy = to_proxy.map(|start| (connect(rig.address), start));
    let in_tunnel =
        ["\x16\x03\x01", "GET / HTTP/1.1\r\n"].map(|it| (rig.tunnel("a.test", port), it));
    let mut stalled: Vec<_> = to_proxy.into_iter().chain(in_tunnel).collect();
    stalled.iter_mut().for_each(|(stream, start)| stream.write_all(start.as_bytes()).unwrap());
    stalled.into_iter().for_each(|(stream, _)| drop(rest(stream)));
    assert_echoes(&mut idle);
}

#[test]
fn no_jumble_reaches_a_host_or_upsets_the_proxy() {
    let (rig, site, closed) = (Rig::allowing(&[]), Site::plain(), Site::plain());
    rig.proxy.set_rules(managed(&[&format!("localhost:{}", site.port)], &[]));
    let target = format!("127.0.0.1:{}", closed.port);
    let by_socks = [&[5, 1, 0, 1, 127, 0, 0, 1][..], &closed.port.to_be_bytes()].concat();
    let words = [
        "GET ",
        "CONNECT ",
        "http://",
        &target,
        "/",
        " HTTP/1.1\r\n",
        "Host: ",
        "\r\n",
        "@",
        ":",
        "[",
        "\x05\x01\0",
        "\x05\x01\0\x03",
        "\x16\x03\x01",
    ];
    let mut pieces = words.map(|word| word.as_bytes().to_vec()).to_vec();
    pieces.extend([format!("GET http://{target}/ HTTP/1.1\r\n").into_bytes(), by_socks]);
    let piece = prop_oneof![4 => select(pieces), 1 => prop::collection::vec(any::<u8>(), 0..9)];
    proptest!(pinfold_testkit::seeded(200), |(pieces in prop::collection::vec(piece, 0..9))| {
        let mut client = connect(rig.address);
        _ = client.write_all(&pieces.concat()).and_then(|()| client.shutdown(Shutdown::Write));
        rest(client);
    });
    assert!(closed.seen().is_empty());
    assert_eq!(rig.get("localhost", site.port, ""), PAGE);
}
