//! The proxy, forwarded ports and published ports are the only ways through the walls.

use std::io::{BufRead, BufReader, Read};
use std::net::{TcpListener, TcpStream};
use std::process::{Child, Stdio};

use pinfold_policy::Denial;
use pinfold_testkit::{CANARY, Finish, World, eventually};

use super::{Site, each_user, has_view, prints, python, world};

const VIA_PROXY: &str = "curl -sm 20 --noproxy ''";
const DIRECTLY: &str = "curl -sm 20 --noproxy '*'";

fn free_port() -> u16 {
    TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port()
}

/// Starts a script, and returns it with its first line.
fn start(world: &World, flags: &[&str], script: &str) -> (Child, String) {
    let mut command = world.sandbox(flags);
    let mut child = command.args(["bash", "-c", script]).stdin(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).unwrap();
    assert!(!line.is_empty(), "{:?}", child.finish());
    (child, line.trim_end().to_owned())
}

#[test]
fn an_allowed_host_answers_through_the_proxy_alone() {
    let [allowed, other] = [(); 2].map(|()| Site::on("127.0.0.2").unwrap());
    let (a, b) = (allowed.address, other.address);
    let script = format!(
        "{VIA_PROXY} http://{a}; {VIA_PROXY} -p http://{a}
         {VIA_PROXY} -x socks5h://${{http_proxy#http://}} http://{a}
         {VIA_PROXY} -o /dev/null -w ' %{{http_code}}' http://{b}
         for site in {a} {b}; do {DIRECTLY} http://$site; echo -n \" $?\"; done"
    );
    for world in each_user() {
        prints(&world, &["--allow-host", &a.to_string()], &script, "pagepagepage 403 7 7");
    }
    assert!(other.heads().is_empty());
}

#[test]
fn exactly_the_forwarded_ports_answer_and_own_servers_still_do() {
    let (allowed, other) = (Site::start(), Site::start());
    let (a, b) = (allowed.address.port(), other.address.port());
    let own = python(
        "import http.server as s, threading, urllib.request as r
server = s.HTTPServer(('127.0.0.1', 0), s.SimpleHTTPRequestHandler)
threading.Thread(target=server.handle_request).start()
print(r.urlopen(f'http://localhost:{server.server_port}/a.txt').read().decode())",
    );
    let script = format!(
        "{DIRECTLY} http://localhost:{a}; curl -sm 20 http://127.0.0.1:{a}
         for site in 127.0.0.1:{b} 127.0.0.2:{a}; do {DIRECTLY} http://$site; echo -n \" $? \"; done
         {own}"
    );
    prints(&world(), &["--allow-host", &format!("localhost:{a}")], &script, "pagepage 7  7 red");
    assert!(other.heads().is_empty());
}

#[test]
fn what_a_command_writes_to_a_port_as_it_ends_still_arrives() {
    let (world, site) = (world(), Site::start());
    let script = format!("echo last > /dev/tcp/127.0.0.1/{}", site.address.port());
    for _ in 0..8 {
        world.inside(&["--allow-host", &site.address.to_string()], &script).succeeded();
    }
    assert!(eventually(|| site.heads() == ["last"; 8]), "{:?}", site.heads());
}

#[test]
fn a_port_is_forwarded_over_ipv6_too() {
    let Some(site) = Site::on("::1") else {
        return pinfold_testkit::record_skip("the machine has no IPv6");
    };
    let flags = ["--allow-host", &format!("localhost:{}", site.address.port())];
    prints(&world(), &flags, &format!("{DIRECTLY} http://{}", site.address), "page");
}

#[test]
fn a_credential_reaches_its_own_port_and_never_the_command() {
    let (mut world, api, other) = (world(), Site::start(), Site::start());
    // No default would withhold a variable of this name.
    world.env.insert("DEPLOY".into(), CANARY.into());
    let (a, b) = (api.address, other.address);
    let flags = ["--credential", &format!("DEPLOY={a}"), "--allow-host", &b.to_string()];
    let script = format!(
        "env; for site in {a} {b}; do {DIRECTLY} -H \"Authorization: Bearer $DEPLOY\" http://$site; done"
    );
    let run = world.inside(&flags, &script);
    assert!(run.out.ends_with("pagepage") && !run.out.contains(CANARY), "{run:?}");
    assert!(api.heads()[0].contains(&format!("Bearer {CANARY}")), "{:?}", api.heads());
    assert!(other.heads()[0].contains("Bearer ") && !other.heads()[0].contains(CANARY));
}

#[test]
fn a_command_cannot_stand_in_for_the_server_that_gets_a_credential() {
    let port = free_port();
    let script = python(&format!(
        "import errno, socket
socket.socket().listen()
for address in '127.0.0.1', '0.0.0.0':
    try: socket.create_server((address, {port}))
    except OSError as error: print(errno.errorcode[error.errno], end=' ')"
    ));
    let flags = ["--credential", &format!("DEPLOY_API_TOKEN=localhost:{port}")];
    let mut without_namespaces = world();
    without_namespaces.env.insert("PINFOLD_BACKEND".into(), "landlock".into());
    for world in [world(), without_namespaces] {
        prints(&world, &flags, &script, "EADDRINUSE EADDRINUSE");
    }
}

#[test]
fn a_variable_that_is_not_utf8_keeps_its_bytes() {
    use std::os::unix::ffi::OsStrExt;
    let world = world();
    let mut command = world.sandbox(&["--allow-host", "a.test"]);
    command.env("ODD", std::ffi::OsStr::from_bytes(b"a\xff"));
    command.args(["bash", "-c", r#"test "$ODD" = $'a\xff'"#]).finish().succeeded();
}

#[test]
fn the_log_has_the_proxys_denials_and_the_walls_own() {
    let (world, site) = (world(), Site::start());
    let log = world.outside.join("denials.jsonl");
    let flags = ["--allow-host", "a.test", &format!("--log-denials={}", log.display())];
    let script = format!("curl -sm 20 https://b.test; {DIRECTLY} http://{}", site.address);
    world.inside(&flags, &script);
    let text = std::fs::read_to_string(log).unwrap();
    let denials: Vec<Denial> = text.lines().map(|row| serde_json::from_str(row).unwrap()).collect();
    let has = |target: &str| {
        denials.iter().any(|it| it.target == target && it.grant == format!("--allow-host {target}"))
    };
    assert!(has("b.test:443"), "{text}");
    // In a private network, nothing tells the host's port from one that nobody serves.
    assert_eq!(has(&site.address.to_string()), !has_view(&world), "{text}");
}

#[test]
fn a_published_port_answers_the_host() {
    let (world, port) = (world(), free_port());
    let server = format!(
        "python3 -c \"import socket; s = socket.create_server(('127.0.0.1', {port}))
print('ready', flush=True); s.accept()[0].sendall(b'hello'); input()\""
    );
    let (mut child, _) = start(&world, &["--publish", &port.to_string()], &server);
    let mut greeting = String::new();
    TcpStream::connect(("127.0.0.1", port)).unwrap().read_to_string(&mut greeting).unwrap();
    assert_eq!(greeting, "hello");
    child.kill().and_then(|()| child.wait()).unwrap();
}

#[test]
fn ports_that_cannot_be_opened_are_refused_before_anything_runs() {
    let (world, site) = (world(), Site::start());
    let (port, address) = (site.address.port().to_string(), site.address.to_string());
    let mut cases = vec![
        (vec!["--publish", &port, "--allow-host", &address], "both published and forwarded"),
        (vec!["--allow-network", "--credential", "DEPLOY_API_TOKEN=a.test"], "--allow-host '*'"),
        (vec!["--credential", "UNSET=a.test"], "UNSET"),
    ];
    cases.extend(has_view(&world).then(|| (vec!["--publish", &port], "cannot publish port")));
    for (flags, words) in cases {
        let run = world.sandbox(&flags).args(["touch", "ran"]).finish();
        assert!(run.code() == Some(125) && run.err.contains(words), "{run:?}");
    }
    world.host("test ! -e ran");
}

#[test]
fn the_proxy_serves_nobody_else_and_goes_with_pinfold() {
    let (world, site) = (world(), Site::start());
    let flags =
        ["--credential", "DEPLOY_API_TOKEN=a.test", "--allow-host", &site.address.to_string()];
    let script =
        r#"test -s "$SSL_CERT_FILE" && echo "${http_proxy##*[/@]} $SSL_CERT_FILE"; exec sleep 601"#;
    let (mut child, line) = start(&world, &flags, script);
    let (proxy, bundle) = line.split_once(' ').unwrap();
    let bundle = std::path::Path::new(bundle);
    assert_eq!(bundle.exists(), !has_view(&world));
    if !has_view(&world) {
        let status = format!("{VIA_PROXY} -x {proxy} -o /dev/null -w '%{{http_code}}'");
        assert_eq!(world.host(&format!("{status} http://{}", site.address)), "407");
    }
    child.kill().and_then(|()| child.wait()).unwrap();
    assert!(eventually(|| world.processes("").is_empty() && !bundle.parent().unwrap().exists()));
    assert!(site.heads().is_empty());
}
