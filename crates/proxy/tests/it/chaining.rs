//! Through the user's own proxy.

use std::io::{Read, Write};

use pinfold_proxy::{Error, Settings, Token, Upstream};

use crate::rig::*;
use crate::site::{PAGE, Site, certified, echo, header, listen};

fn upstream(variables: &[(&str, &str)]) -> Result<Upstream, Error> {
    Upstream::from_variables(|name| Some(variables.iter().find(|it| it.0 == name)?.1))
}

fn behind(variables: &[(&str, &str)]) -> Rig {
    Rig::with(&["*.test"], |settings| settings.upstream = upstream(variables).unwrap())
}

#[test]
fn requests_and_tunnels_go_through_it_with_its_login() {
    pinfold_testkit::opt_out!(Wine, "its certificate checks take no extra authority");
    let (config, authority) = certified(&["proxy.test"]);
    for (scheme, tls) in [("http", None), ("https", Some(config))] {
        let theirs = Site::answering(tls, |request| match request.starts_with("CONNECT") {
            true => "HTTP/1.1 200 OK\r\n\r\n".to_owned(),
            false => PAGE.to_owned(),
        });
        let url = format!("{scheme}://me:p%40ss@proxy.test:{}", theirs.port);
        let rig = Rig::with(&["nowhere.test"], |settings| {
            settings.upstream = upstream(&[("http_proxy", &url), ("HTTPS_PROXY", &url)]).unwrap();
            settings.authorities = vec![authority.path().to_owned()];
        });
        assert_eq!(rig.get("nowhere.test", 80, ""), PAGE);
        assert_echoes(&mut rig.tunnel("nowhere.test", 22));
        assert_eq!(status(&rig.get("b.test", 80, "")), 403);
        let seen = theirs.seen();
        let lines: Vec<_> = seen.iter().map(|request| request.lines().next().unwrap()).collect();
        assert_eq!(
            lines,
            ["GET http://nowhere.test:80/ HTTP/1.1", "CONNECT nowhere.test:22 HTTP/1.1"]
        );
        assert!(
            seen.iter().all(|it| header(it, "proxy-authorization") == Some("Basic bWU6cEBzcw=="))
        );
    }
}

#[test]
fn socks_is_given_the_name_or_the_checked_address() {
    let (token, port) = (Token::random(), listen(echo));
    for (scheme, wanted) in [("socks5h", &["a.test"][..]), ("socks5", &[])] {
        let theirs = Rig::with(&["a.test"], |settings| settings.token = Some(token.clone()));
        let url = format!("{scheme}://me:{}@{}", token.as_str(), theirs.address);
        assert_echoes(&mut behind(&[("ALL_PROXY", &url)]).tunnel("a.test", port));
        assert_eq!(*theirs.witness.looked_up.lock().unwrap(), wanted);
    }
}

#[test]
fn no_proxy_and_loopback_go_round_it_and_private_addresses_stay_closed() {
    let (theirs, site) = (Site::plain(), Site::plain());
    let url = format!("127.0.0.1:{}", theirs.port);
    let rig = behind(&[("ALL_PROXY", &url), ("no_proxy", "x.test, .near.test")]);
    for host in ["www.near.test", "localhost", "127.0.0.1"] {
        assert_eq!(rig.get(host, site.port, ""), PAGE);
    }
    let strict = Rig::of(Settings::new(managed(&["a.test"], &[])), |settings| {
        settings.upstream = upstream(&[("ALL_PROXY", &url)]).unwrap();
    });
    assert_eq!(status(&strict.get("a.test", site.port, "")), 403);
    assert_eq!((theirs.seen().len(), site.seen().len()), (0, 3));
}

#[test]
fn its_failures_name_it_and_never_its_login() {
    let port = listen(|mut stream| {
        let mut first = [0; 999];
        _ = stream.read(&mut first)?;
        stream.write_all(b"HTTP/1.1 407 No\r\nContent-Length: 0\r\n\r\n")
    });
    for (scheme, cause) in [("http", "it answered 407"), ("socks5h", "it refused the SOCKS5 login")]
    {
        let rig = behind(&[("ALL_PROXY", &format!("{scheme}://hunter2:hunter2@127.0.0.1:{port}"))]);
        let answer = rig.send("CONNECT nowhere.test:443 HTTP/1.1\r\n\r\n");
        assert!(
            answer.contains(&format!("through the proxy 127.0.0.1:{port}: {cause}")),
            "{answer}"
        );
        assert!(status(&answer) == 502 && !answer.contains("hunter2"), "{answer}");
    }
    for url in ["socks4://me:hunter2@proxy.test", "ftp://proxy.test", "http://a b"] {
        let error = upstream(&[("https_proxy", url)]).err().unwrap().to_string();
        assert!(error.starts_with("HTTPS_PROXY does not name") && !error.contains("hunter2"));
    }
}

#[test]
fn its_login_stays_out_of_a_request_that_it_would_repeat() {
    let theirs = Site::plain();
    let rig = behind(&[("http_proxy", &format!("http://me:hunter2@127.0.0.1:{}", theirs.port))]);
    assert_eq!(rig.send("TRACE http://nowhere.test/ HTTP/1.1\r\nMax-Forwards: 0\r\n\r\n"), PAGE);
    assert_eq!(header(&theirs.seen()[0], "proxy-authorization"), None);
}
