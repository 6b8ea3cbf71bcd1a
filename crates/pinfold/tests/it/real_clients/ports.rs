//! A database on a forwarded port, and many connections at once.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::process::Child;

use pinfold_testkit::{Finish, Prerequisite, World};
use rustix::process::{Pid, Signal, kill_process};

use super::PINFOLD;

const POSTGRESQL: Prerequisite = Prerequisite { name: "PostgreSQL", installed_by_ci: true };

struct Database(Child);

impl Drop for Database {
    fn drop(&mut self) {
        _ = kill_process(Pid::from_child(&self.0), Signal::QUIT);
        _ = self.0.wait();
    }
}

#[test]
fn psql_reaches_postgresql_only_through_the_forwarded_port() {
    let versions = fs::read_dir("/usr/lib/postgresql").into_iter().flatten().flatten();
    let mut programs = versions.map(|version| version.path().join("bin"));
    let Some(programs) = programs.find(|folder| folder.join("initdb").exists()) else {
        return POSTGRESQL.missing();
    };
    let world = World::new(PINFOLD);
    let mut initdb = world.command(programs.join("initdb"));
    initdb.args(["--no-sync", "--auth=trust", "--username=me", "../data"]).finish().succeeded();
    let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port().to_string();
    let mut postgres = world.command(programs.join("postgres"));
    postgres.args(["-D", "../data", "-F", "-h", "127.0.0.1", "-k", "", "-p", &port]);
    let mut database = Database(postgres.spawn().unwrap());
    let mut log = BufReader::new(database.0.stderr.take().unwrap()).lines();
    assert!(log.any(|line| line.unwrap().contains("ready to accept connections")));

    let psql = programs.join("psql");
    let query =
        format!("{} -XAtc 'select 6 * 7' -h localhost -p {port} postgres me", psql.display());
    let run = world.inside(&["--allow-host", &format!("localhost:{port}")], &query).succeeded();
    assert_eq!(run.out, "42\n");
    assert_eq!(world.inside(&["--allow-host", "a.test"], &query).code(), Some(2));
}

#[test]
fn hundreds_of_connections_outgrow_a_limit_that_the_command_keeps() {
    const COUNT: usize = 500;
    let listener = TcpListener::bind("127.0.0.2:0").unwrap();
    let address = listener.local_addr().unwrap().to_string();
    // It answers nobody until everybody is there.
    std::thread::spawn(move || {
        let all: Vec<_> = listener.incoming().take(COUNT).map(Result::unwrap).collect();
        for mut stream in all {
            stream.read_exact(&mut [0]).and_then(|()| stream.write_all(b"!")).unwrap();
        }
    });
    let program = format!(
        r#"
import http.client, os, resource, urllib.parse, base64
proxy = urllib.parse.urlsplit(os.environ["HTTP_PROXY"])
login = base64.b64encode(f"{{proxy.username}}:{{proxy.password}}".encode()).decode()
clients = [http.client.HTTPConnection(proxy.hostname, proxy.port) for _ in range({COUNT})]
for client in clients:
    client.set_tunnel("{address}", headers={{"Proxy-Authorization": f"Basic {{login}}"}})
    client.send(b"?")
print(sum(client.sock.recv(1) == b"!" for client in clients), resource.getrlimit(resource.RLIMIT_NOFILE)[0])
"#
    );
    let world = World::new(PINFOLD);
    let mut limited = world.command("bash");
    limited.args(["-c", r#"ulimit -Sn 600; exec "$@""#, "-"]).arg(&world.program);
    limited.args(["sandbox", "--allow-host", &address, "--", "python3", "-c", &program]);
    assert_eq!(limited.finish().succeeded().out, format!("{COUNT} 600\n"));
}
