//! A credential reaches its own host, and neither another nor the command.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use pinfold_proxy::{Credential, Door};
use tempfile::NamedTempFile;

use crate::rig::*;
use crate::site::{PAGE, Site, certified, header};

const REAL: &str = "real/Secret+1234";

/// A proxy with a credential for `api.test`, and a server that answers for `other.test` too.
struct Scene {
    rig: Rig,
    site: Site,
    authority: NamedTempFile,
    bundle: String,
    stand_in: String,
}

impl Scene {
    fn new(names: &[&str], answer: fn(&str) -> String) -> Self {
        let (config, authority) = certified(names);
        let rig = Rig::with(&["api.test", "other.test"], |settings| {
            settings.credentials = vec![Credential::new("TOKEN", "api.test", REAL).unwrap()];
            settings.authorities = vec![authority.path().to_owned()];
        });
        let variables = rig.variables(&[("TOKEN", REAL)]);
        let [bundle, stand_in] = ["SSL_CERT_FILE", "TOKEN"].map(|name| variables[name].clone());
        Self { rig, site: Site::answering(Some(config), answer), authority, bundle, stand_in }
    }

    fn usual() -> Self {
        Self::new(&["api.test", "other.test"], |_| PAGE.to_owned())
    }

    /// `$` in the request is the stand-in.
    fn send(&self, target: &str, tls_name: &str, request: &str) -> String {
        let mut client = secure(self.rig.tunnel(target, self.site.port), tls_name, &self.bundle);
        exchange(&mut client, &request.replace('$', &self.stand_in))
    }

    fn basic(&self, form: &str) -> String {
        BASE64_STANDARD.encode(form.replace('$', &self.stand_in))
    }
}

#[test]
fn it_goes_into_headers_and_basic_logins_and_nowhere_else() {
    pinfold_testkit::opt_out!(Wine, "its certificate checks take no extra authority");
    let scene = Scene::usual();
    let request = "POST /$ HTTP/1.1\r\nHost: api.test\r\nX-Key: $,$\r\nContent-Length: 49\r\n\r\n$";
    assert_eq!(scene.send("api.test", "api.test", request), PAGE);
    let wanted = request.replace("$,$", &format!("{REAL},{REAL}")).replace('$', &scene.stand_in);
    assert_eq!(scene.site.seen(), [wanted]);
    for form in ["me:$", "$:"] {
        let request =
            format!("GET / HTTP/1.1\r\nAuthorization: basic {}\r\n\r\n", scene.basic(form));
        scene.send("api.test", "api.test", &request);
        let wanted = format!("Basic {}", BASE64_STANDARD.encode(form.replace('$', REAL)));
        assert_eq!(header(scene.site.seen().last().unwrap(), "authorization"), Some(&*wanted));
    }
    // A client that leaves TLS to the proxy.
    let (port, stand_in) = (scene.site.port, &scene.stand_in);
    scene.rig.send(&format!("GET https://api.test:{port}/ HTTP/1.1\r\nX-Key: {stand_in}\r\n\r\n"));
    assert_eq!(header(scene.site.seen().last().unwrap(), "x-key"), Some(REAL));
}

#[test]
fn no_other_target_name_or_method_gets_it() {
    pinfold_testkit::opt_out!(Wine, "its certificate checks take no extra authority");
    let scene = Scene::usual();
    let cases = [
        ("other.test", "other.test", "GET", "other.test"),
        ("other.test", "api.test", "GET", "api.test"),
        ("api.test", "other.test", "GET", "api.test"),
        ("api.test", "api.test", "GET", "other.test"),
        ("api.test", "api.test", "TRACE", "api.test"),
    ];
    for (target, tls_name, method, host) in cases {
        let request = format!("{method} / HTTP/1.1\r\nHost: {host}\r\nX-Key: $\r\n\r\n");
        assert_eq!(scene.send(target, tls_name, &request), PAGE);
    }
    let request = "GET / HTTP/1.1\r\nHost: unlisted.test\r\nX-Key: $\r\n\r\n";
    assert_eq!(status(&scene.send("api.test", "api.test", request)), 403);
    let keys: Vec<_> =
        scene.site.seen().iter().map(|it| header(it, "x-key").unwrap().to_owned()).collect();
    assert_eq!(keys, vec![scene.stand_in.clone(); cases.len()]);
}

#[test]
fn tls_is_opened_only_for_its_host() {
    let scene = Scene::usual();
    let is_end_to_end = |name| {
        let mut client = secure(scene.rig.tunnel(name, scene.site.port), name, &scene.authority);
        client.write_all(b"GET").is_ok()
    };
    assert_eq!(["other.test", "api.test"].map(is_end_to_end), [true, false]);
}

#[test]
fn a_server_that_cannot_prove_the_name_gets_nothing() {
    pinfold_testkit::opt_out!(Wine, "its certificate checks take no extra authority");
    let scene = Scene::new(&["other.test"], |_| PAGE.to_owned());
    let answer = scene.send("api.test", "api.test", "GET / HTTP/1.1\r\nX-Key: $\r\n\r\n");
    assert_eq!(status(&answer), 502);
    assert!(answer.contains("certificate") && !answer.contains(REAL), "{answer}");
    assert!(scene.site.seen().is_empty());
}

#[test]
fn what_a_host_repeats_in_its_headers_is_the_stand_in() {
    pinfold_testkit::opt_out!(Wine, "its certificate checks take no extra authority");
    let scene = Scene::new(&["api.test"], |request| {
        let [key, login] = ["x-key", "authorization"].map(|name| header(request, name).unwrap());
        let escaped = key.replace('/', "%2F").replace('+', "%2b");
        format!(
            "HTTP/1.1 401 Bad {key}\r\nLocation: /?key={escaped}\r\nX-Seen: {login}\r\n\
             X-Seen: {}\r\nContent-Length: 0\r\n\r\n",
            key.to_lowercase()
        )
    });
    let login = scene.basic("me:$");
    let request = format!("GET / HTTP/1.1\r\nX-Key: $\r\nAuthorization: Basic {login}\r\n\r\n");
    let wanted = format!(
        "HTTP/1.1 401 Unauthorized\r\nLocation: /?key=$\r\nX-Seen: Basic {login}\r\nX-Seen: $\r\n\
         Content-Length: 0\r\n\r\n"
    );
    assert_eq!(scene.send("api.test", "api.test", &request), wanted.replace('$', &scene.stand_in));
    assert!(scene.site.seen()[0].contains(REAL));
}

#[test]
fn plain_http_carries_it_only_to_its_own_loopback_port() {
    let (site, neighbour) = (Site::plain(), Site::plain());
    let hosts = [("LOCAL", format!("localhost:{}", site.port)), ("FAR", "api.test".to_owned())];
    let rig = Rig::with(&["api.test"], |settings| {
        settings.credentials =
            hosts.map(|(name, host)| Credential::new(name, &host, name).unwrap()).into();
    });
    let variables = rig.variables(&[]);
    let (local, far) = (&variables["LOCAL"], &variables["FAR"]);
    let keys = format!("X-Key: {local} {far}\r\n");
    for port in [site.port, neighbour.port] {
        let mut forwarded = connect(open(&rig.proxy, Door::Forward(port)));
        exchange(&mut forwarded, &format!("GET / HTTP/1.1\r\nHost: 127.0.0.1\r\n{keys}\r\n"));
    }
    rig.get("api.test", site.port, &keys);
    exchange(&mut rig.tunnel("api.test", site.port), &format!("GET / HTTP/1.1\r\n{keys}\r\n"));
    let seen = [site.seen(), neighbour.seen()].concat();
    let seen: Vec<_> = seen.iter().map(|request| header(request, "x-key").unwrap()).collect();
    let unchanged = &*format!("{local} {far}");
    assert_eq!(seen, [&*format!("LOCAL {far}"), unchanged, unchanged, unchanged]);
}

#[test]
fn a_value_that_cannot_be_used_is_named_and_not_shown() {
    let error = |host, value| Credential::new("TOKEN", host, value).err().unwrap().to_string();
    assert!(error("a.test", " ").contains("TOKEN has no value"));
    assert!(error("*.a.test", REAL).contains("the one HOST[:PORT]"));
    let broken = error("a.test", "hunter2\r\nX-Evil: 1");
    assert!(broken.contains("line breaks") && !broken.contains("hunter2"), "{broken}");
    assert!(Credential::new("TOKEN", "a.test", "from a file\r\n").is_ok());
}
