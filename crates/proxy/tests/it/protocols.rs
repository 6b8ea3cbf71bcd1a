//! Each way in carries what an allowed host says.

use std::io::{Read, Write};
use std::net::{Shutdown, TcpListener, TcpStream};

use base64::prelude::{BASE64_STANDARD, Engine};
use pinfold_proxy::{Door, Settings, Token};

use crate::rig::*;
use crate::site::{PAGE, Site, echo, header, listen, read_message};

#[test]
fn requests_go_on_as_they_came_without_what_was_for_the_proxy() {
    let (rig, one, other) = (Rig::allowing(&["a.test", "b.test"]), Site::plain(), Site::plain());
    let mut client = connect(rig.address);
    for (name, site) in [("a.test", &one), ("a.test", &one), ("b.test", &other)] {
        let request = format!(
            "POST http://{name}:{}?q=1 HTTP/1.1\r\nHost: {name}\r\nX-MiXed: 1\r\n\
             Proxy-Connection: keep-alive\r\nProxy-Authorization: Basic eDp5\r\n\
             Content-Length: 4\r\n\r\nbody",
            site.port
        );
        assert_eq!(exchange(&mut client, &request), PAGE);
    }
    let wanted =
        "POST /?q=1 HTTP/1.1\r\nHost: a.test\r\nX-MiXed: 1\r\nContent-Length: 4\r\n\r\nbody";
    assert_eq!((one.seen(), other.seen().len()), (vec![wanted.to_owned(); 2], 1));
    assert_eq!(*rig.witness.looked_up.lock().unwrap(), ["a.test", "b.test"]);
}

#[test]
fn a_server_that_drops_an_idle_connection_is_not_reported_as_broken() {
    let port = listen(|mut stream| {
        read_message(&stream).and_then(|_| stream.write_all(PAGE.as_bytes()))?;
        read_message(&stream).map(drop)
    });
    let rig = Rig::allowing(&["a.test"]);
    let mut client = connect(rig.address);
    let request = format!("GET http://a.test:{port}/ HTTP/1.1\r\n\r\n");
    assert_eq!(exchange(&mut client, &request), PAGE);
    client.write_all(request.as_bytes()).unwrap();
    assert_eq!(rest(client), b"");
}

#[test]
fn an_upgrade_turns_into_a_relay_unless_it_is_to_http_2() {
    let site = Site::answering(None, |request| match header(request, "upgrade") {
        Some(to) => format!("HTTP/1.1 101 OK\r\nConnection: upgrade\r\nUpgrade: {to}\r\n\r\n"),
        None => PAGE.to_owned(),
    });
    let rig = Rig::allowing(&["a.test"]);
    let to =
        |it| format!("HTTP/1.1\r\nHost: a.test\r\nConnection: upgrade\r\nUpgrade: {it}\r\n\r\n");
    let url = format!("http://a.test:{}/", site.port);
    for (mut client, path) in
        [(connect(rig.address), &*url), (rig.tunnel("a.test", site.port), "/")]
    {
        assert_eq!(exchange(&mut client, &format!("GET {path} {}", to("h2c"))), PAGE);
        assert_eq!(status(&exchange(&mut client, &format!("GET {path} {}", to("websocket")))), 101);
        assert_echoes(&mut client);
    }
}

#[test]
fn a_tunnel_carries_any_protocol_and_each_side_s_end() {
    let rig = Rig::allowing(&["a.test"]);
    let port = listen(echo);
    for text in ["GET key\r\n", "\u{16}\0\0\0", "", &"long ".repeat(9999)] {
        let mut client = connect(rig.address);
        // Without waiting for the answer.
        write!(client, "CONNECT a.test:{port} HTTP/1.1\r\n\r\n{text}").unwrap();
        assert_eq!(status(&read_message(&client).unwrap()), 200);
        client.shutdown(Shutdown::Write).unwrap();
        assert!(rest(client) == text.as_bytes(), "{:?}", text.get(..9));
    }
    let port = listen(|mut stream| stream.write_all(b"220 hello"));
    assert_eq!(rest(rig.tunnel("a.test", port)), b"220 hello");
}

#[test]
fn socks_connects_and_does_nothing_else() {
    let (rig, port) = (Rig::allowing(&["a.test"]), listen(echo));
    let [connects, binds, relays_udp] = [1, 2, 3];
    let cases = [
        (connects, "A.test.", 0),
        (connects, "b.test", 2),
        (connects, "a.test\0.b.test", 4),
        (binds, "a.test", 7),
        (relays_udp, "a.test", 7),
    ];
    for (command, name, reply) in cases {
        let mut client = connect(rig.address);
        assert_eq!(greet(&mut client, &[5, 1, 0]), 0);
        assert_eq!(socks(&mut client, command, name, port), reply, "{name}");
        if reply == 0 { assert_echoes(&mut client) } else { assert_eq!(rest(client), b"") }
    }
    assert_eq!(rig.denied_targets(), [format!("b.test:{port}")]);
}

#[test]
fn a_token_keeps_other_users_out() {
    let (token, site) = (Token::random(), Site::plain());
    let rig = Rig::with(&["a.test"], |settings| settings.token = Some(token.clone()));
    let url = format!("http://pinfold:{}@{}", token.as_str(), rig.address);
    assert_eq!(rig.variables(&[])["HTTPS_PROXY"], url);
    let challenge = rig.get("a.test", site.port, "");
    assert_eq!(header(&challenge, "proxy-authenticate"), Some("Basic realm=\"pinfold\""));
    assert_eq!(greet(&mut connect(rig.address), &[5, 1, 0]), 0xff);
    for (password, works) in
        [("wrong", false), (&token.as_str()[..8], false), (token.as_str(), true)]
    {
        let login = BASE64_STANDARD.encode(format!("pinfold:{password}"));
        let answer =
            rig.get("a.test", site.port, &format!("Proxy-Authorization: Basic {login}\r\n"));
        assert_eq!(status(&answer), if works { 200 } else { 407 });
        let mut client = connect(rig.address);
        assert_eq!(greet(&mut client, &[5, 1, 2]), 2);
        let login = [&[1, 1, b'p', password.len() as u8], password.as_bytes()].concat();
        assert_eq!(greet(&mut client, &login) == 0, works);
    }
    assert_eq!(site.seen().len(), 1);
}

#[test]
fn a_port_is_forwarded_only_while_it_is_allowed() {
    let port = listen(echo);
    let rig = Rig::of(Settings::new(managed(&[&format!("localhost:{port}")], &[])), |_| {});
    let door = open(&rig.proxy, Door::Forward(port));
    let mut client = connect(door);
    assert_echoes(&mut client);
    rig.proxy.set_rules(managed(&["*"], &[]));
    assert_eq!((rest(client), rest(connect(door))), (vec![], vec![]));
    assert_eq!(rig.denied_targets(), [format!("localhost:{port}")]);
}

#[test]
fn a_published_port_leads_inside_until_the_proxy_is_dropped() {
    let (rig, inside) = (Rig::allowing(&[]), listen(echo));
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let mut client = connect(listener.local_addr().unwrap());
    rig.proxy.publish(listener, move || TcpStream::connect(("127.0.0.1", inside))).unwrap();
    assert_echoes(&mut client);
    drop(rig);
    assert!(matches!(client.read(&mut [0]), Ok(0) | Err(_)));
}

#[test]
fn a_host_that_cannot_be_reached_is_no_denial() {
    let rig = Rig::allowing(&["nowhere.test"]);
    let answer = rig.get("nowhere.test", 80, "");
    assert_eq!(status(&answer), 502);
    assert!(answer.ends_with("cannot reach nowhere.test:80: no such name\n"), "{answer}");
    assert_eq!(rig.denials(), []);
}
