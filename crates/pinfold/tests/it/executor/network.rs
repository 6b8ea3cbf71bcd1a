//! A thread's proxy, whose hosts change while its commands run.

use std::net::{TcpListener, TcpStream};
use std::thread;

use pinfold_executor::Held;
use pinfold_policy::Network;
use pinfold_testkit::CANARY;

use super::*;

suite!(unless WindowsTarget, POSIX:
    with_the_network_off_a_download_ends_in_a_denial,
    a_deny_rule_holds_with_the_network_off,
    a_server_on_the_hosts_loopback_explains_a_refused_connection,
    a_connection_waits_for_the_answer,
    hosts_and_ports_change_for_commands_that_are_running,
    a_credential_is_the_executors_own_and_can_change,
    a_server_that_was_there_first_gets_no_credential,
    a_proxy_of_the_users_that_cannot_be_used_stops_only_hosts,
    a_published_port_outlasts_the_walls_that_opened_it,
    npm_gets_a_cache_of_its_own_once_it_could_download,
);

/// Prints its port, and answers each request with the `Authorization` header, or else `page`.
const SERVER: &str = r#"exec python3 -c '
import http.server as s, sys
class Handler(s.BaseHTTPRequestHandler):
    def do_GET(self):
        self.send_response(200); self.end_headers()
        self.wfile.write(self.headers.get("Authorization", "page").encode())
server = s.HTTPServer((sys.argv[1], int(sys.argv[2])), Handler)
print(server.server_port, file=open(sys.argv[3], "w"), flush=True); print("ready", flush=True)
server.serve_forever()'"#;
const VIA_PROXY: &str = "curl -sfm 30 --noproxy ''";

impl Target {
    /// With a network of its own, and on the host's.
    fn with_each_loopback(&self) -> [Bench; 2] {
        let without_namespaces = |world: &mut World| {
            world.env.insert("PINFOLD_BACKEND".into(), "landlock".into());
        };
        [self.bench(), self.prepared(without_namespaces)]
    }
}

impl Bench {
    fn outside<T>(&mut self, work: impl FnOnce(&Self) -> T) -> T {
        let walled =
            std::mem::replace(&mut self.profile, Profile::built_in(BuiltIn::DangerFullAccess));
        let result = work(self);
        self.profile = walled;
        result
    }

    /// Starts a server, and returns its `HOST:PORT`.
    fn serve(&self, ip: &str, port: u16) -> String {
        self.start(self.command(&format!("{SERVER} {ip} {port} port")), "ready");
        format!("{ip}:{}", self.output("cat port").trim())
    }

    fn allow(&mut self, hosts: &[&str]) {
        let allow = hosts.iter().map(|host| host.to_string()).collect();
        self.profile.network = Network::Managed { allow, deny: Vec::new() };
    }

    fn next_question(&self) -> Held {
        self.executor.next_held_connection(UNTIL_IT_ENDS.time).unwrap().unwrap()
    }
}

fn with_the_network_off_a_download_ends_in_a_denial(target: &Target) {
    for bench in target.with_each_loopback() {
        let place = bench.executor.describe(&bench.profile).unwrap();
        assert!(place.has_proxy && place.network == Network::Off);
        let twice = bench.command("curl -sS https://a.test https://a.test");
        let progress = bench.try_run(twice).unwrap();
        assert!(progress.output.to_string().contains("403"), "{progress:?}");
        let grants: Vec<_> = progress.denials.iter().map(|denial| &denial.grant).collect();
        assert_eq!(grants, ["--allow-host a.test:443"]);
        assert_eq!(bench.try_run(bench.command("true")).unwrap().denials, []);
    }
}

fn a_deny_rule_holds_with_the_network_off(target: &Target) {
    let mut bench = target.bench();
    bench.profile.denied_hosts.push("never.test".into());
    let denials = bench.try_run(bench.command("curl -s https://never.test")).unwrap().denials;
    assert_eq!(denials[0].rule, "denied host never.test");
}

fn a_server_on_the_hosts_loopback_explains_a_refused_connection(target: &Target) {
    for mut bench in target.with_each_loopback() {
        // Through the executor, since a container's loopback is not this process's.
        let database = bench.outside(|bench| bench.serve("127.0.0.1", 0));
        let (port, own) = (database.rsplit_once(':').unwrap().1, bench.serve("127.0.0.1", 0));
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let unserved = client.local_addr().unwrap().port();
        let line =
            format!("printf '%s refused\\n' {own} localhost:{port} localhost:{unserved}; false");
        let grants = |bench: &Bench, line: &str| {
            let denials = bench.try_run(bench.command(line)).unwrap().denials;
            denials.into_iter().map(|denial| denial.grant).collect::<Vec<_>>()
        };
        for line in [&format!("curl -sSm 30 http://127.0.0.1:{port}"), &line] {
            assert_eq!(grants(&bench, line), [format!("--allow-host localhost:{port}")]);
        }
        bench.allow(&[&format!("localhost:{port}")]);
        assert_eq!(grants(&bench, &line), [""; 0]);
    }
}

fn a_connection_waits_for_the_answer(target: &Target) {
    let mut bench = target.bench();
    let site = bench.outside(|bench| bench.serve("127.0.0.2", 0));
    bench.profile.network = Network::Managed { allow: Vec::new(), deny: vec!["never.test".into()] };
    bench.executor.describe(&bench.profile).unwrap();
    let line = format!("curl -s https://never.test; {VIA_PROXY} http://{site}; echo \" $?\"");
    for (allow, wanted, denials) in [(true, "page 0\n", 1), (false, " 22\n", 2)] {
        let progress = thread::scope(|scope| {
            scope.spawn(|| {
                let held = bench.next_question();
                assert_eq!(held.denial.target, site);
                bench.executor.answer_connection(held.id, allow).unwrap();
            });
            assert_eq!(bench.executor.next_held_connection(Duration::ZERO).unwrap(), None);
            bench.try_run(bench.command(&line)).unwrap()
        });
        assert_eq!((&*progress.output.to_string(), progress.denials.len()), (wanted, denials));
    }
}

fn hosts_and_ports_change_for_commands_that_are_running(target: &Target) {
    for mut bench in target.with_each_loopback() {
        let [host, port] = ["127.0.0.2", "127.0.0.1"].map(|ip| bench.outside(|it| it.serve(ip, 0)));
        let fetch = format!("{VIA_PROXY} http://{host}; curl -sm 30 http://{port}; echo .");
        let line = format!("echo $PPID > helper; echo ready; read; {fetch}");
        let [first, second] = [(); 2].map(|()| bench.start(bench.on_terminal(&line), "ready"));
        assert_eq!(bench.output(&fetch), ".\n");

        bench.allow(&[&host, &port]);
        bench.executor.set_network(&bench.profile).unwrap();
        assert_eq!(bench.conclude(first, "\n").0.trim(), "pagepage.");
        let helpers = bench.count(HELPER);
        bench.output("test $PPID = $(cat helper)");
        assert_eq!(bench.count(HELPER), helpers);

        bench.profile.network = Network::Off;
        assert_eq!(bench.output(&fetch), ".\n");
        assert_eq!(bench.conclude(second, "\n").0.trim(), ".");
    }
}

fn a_credential_is_the_executors_own_and_can_change(target: &Target) {
    for mut bench in target.with_each_loopback() {
        let site = bench.outside(|bench| bench.serve("127.0.0.1", 0));
        bench.allow(&[&site]);
        let without = bench.profile.clone();
        let fetch =
            format!("curl -sm 30 -H \"Authorization: Bearer $DEPLOY_API_TOKEN.\" http://{site}");
        for _ in 0..2 {
            assert_eq!(bench.output(&fetch), "Bearer .");
            bench.start(bench.command("echo ready; exec sleep 600"), "ready");
            bench.profile.grants.credentials.insert("DEPLOY_API_TOKEN".into(), site.clone());
            assert!(bench.executor.describe(&bench.profile).unwrap().withheld_variables.is_empty());
            assert!(!bench.output("env").contains(CANARY));
            assert_eq!(bench.output(&fetch), format!("Bearer {CANARY}."));
            bench.profile = without.clone();
        }
    }
}

fn a_proxy_of_the_users_that_cannot_be_used_stops_only_hosts(target: &Target) {
    let mut bench = target.prepared(|world| {
        world.env.insert("HTTPS_PROXY".into(), "gopher://proxy.test".into());
    });
    assert!(!bench.executor.describe(&bench.profile).unwrap().has_proxy);
    bench.allow(&["a.test"]);
    let refused = bench.executor.set_network(&bench.profile);
    assert!(
        matches!(&refused, Err(Error::Refused(why)) if why.contains("HTTPS_PROXY")),
        "{refused:?}"
    );
}

fn a_published_port_outlasts_the_walls_that_opened_it(target: &Target) {
    let mut bench = target.bench();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    bench.profile.grants.published_ports.push(port);
    bench.output("true");
    bench.profile.environment.set.insert("OTHER".into(), "walls".into());
    let fetch = format!("curl -sm 30 http://{}; echo .", bench.serve("127.0.0.1", port));
    assert_eq!(bench.outside(|bench| bench.output(&fetch)), "page.\n");

    bench.profile.grants.published_ports.clear();
    if bench.executor.describe(&bench.profile).unwrap().backend.unwrap() != "landlock" {
        assert_eq!(bench.outside(|bench| bench.output(&fetch)), ".\n");
    }
}

fn npm_gets_a_cache_of_its_own_once_it_could_download(target: &Target) {
    let has_one =
        |bench: &Bench| bench.finish(bench.command(r#"mkdir -p "$npm_config_cache""#)).1 == 0;
    let pnpm_can_download = |bench: &Bench| bench.output("echo $pnpm_config_frozen_store") == "\n";
    let mut bench = target.bench();
    bench.world.host("mkdir -p ~/.local/share/pnpm/store; touch pnpm-lock.yaml");
    assert!(!has_one(&bench) && !pnpm_can_download(&bench));
    bench.allow(&["registry.test"]);
    assert!(has_one(&bench) && pnpm_can_download(&bench));
    bench.profile.network = Network::Off;
    assert!(!has_one(&bench));
    bench.executor.next_held_connection(Duration::ZERO).unwrap();
    assert!(has_one(&bench) && pnpm_can_download(&bench));
}

fn a_server_that_was_there_first_gets_no_credential(target: &Target) {
    let [_, mut bench] = target.with_each_loopback();
    let site = bench.serve("127.0.0.1", 0);
    bench.allow(&[&site]);
    bench.profile.grants.credentials.insert("DEPLOY_API_TOKEN".into(), site.clone());
    let fetch = |way: &str, site: &str| {
        let header = "-H \"Authorization: $DEPLOY_API_TOKEN\"";
        bench.finish(bench.command(&format!("curl -sm 30 {way} {header} http://{site}"))).0
    };
    assert!(fetch("", &site).starts_with("pinfold-stand-in-"));
    assert!(fetch("--noproxy ''", &site).contains("no server outside the sandbox"));
    for (way, ip) in [("--noproxy '' -p", "127.0.0.1"), ("", "[::1]")] {
        assert_eq!(fetch(way, &site.replace("127.0.0.1", ip)), "");
    }
}
