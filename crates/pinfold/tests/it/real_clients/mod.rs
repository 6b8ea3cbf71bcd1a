//! Real programs reach servers on loopback through `pinfold sandbox`.
//!
//! pinfold runs with an `/etc/hosts` of the test's own, so no name is sent to DNS. The servers
//! listen on 127.0.0.2, which is not forwarded, so only the proxy leads to them.

mod agents;
mod packages;
mod ports;
mod web;

use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};

use pinfold_testkit::clients::Clients;
use pinfold_testkit::{CANARY, Finish, Run, World};

use crate::PINFOLD;
use crate::sandbox::hosts::{BWRAP, BWRAP_PATH, has_bwrap};

const NAMES: [&str; 4] = ["public.test", "private.test", "api.openai.com", "api.anthropic.com"];

/// A world with `server.mjs` serving its folder `~/www`.
struct Scene {
    world: World,
    server: Child,
    port: String,
    /// Of a proxy that leads to the server, whatever it is asked for.
    proxy_port: String,
}

impl Scene {
    fn new() -> Option<Self> {
        Self::of(World::new(PINFOLD), "")
    }

    /// Counts a skip if something is missing.
    fn of(mut world: World, model_url: &str) -> Option<Self> {
        let clients = Clients::find()?;
        if !has_bwrap() {
            BWRAP.missing();
            return None;
        }
        let (node, modules) = (clients.node_programs(), clients.node_modules());
        let path = format!("{}:{}/.bin:{}", node.display(), modules.display(), world.env["PATH"]);
        world.env.insert("PATH".into(), path);
        world.write(
            "hosts",
            format!("127.0.0.1 localhost ssh.test\n127.0.0.2 {}\n", NAMES.join(" ")),
        );
        world.host(&format!(
            r#"mkdir ~/www; cd ~/www; echo page > index.html
            new() {{ openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes "$@"; }}
            new -subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign
            new -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \
                -addext basicConstraints=CA:false -addext subjectAltName=DNS:{}"#,
            NAMES.join(",DNS:")
        ));
        let mut server = clients.node(&world, include_str!("server.mjs"));
        server.current_dir(world.home.join("www")).env("SECRET", CANARY).env("MODEL", model_url);
        let mut server = server.stdin(Stdio::piped()).stderr(Stdio::inherit()).spawn().unwrap();
        let ports = BufReader::new(server.stdout.take().unwrap()).lines().next().unwrap().unwrap();
        let (port, proxy_port) = ports.split_once(' ').unwrap();
        world.env.insert("PORT".into(), port.into());
        world.env.insert("SSL_CERT_FILE".into(), format!("{}/www/ca.pem", world.home.display()));
        Some(Self { world, server, port: port.into(), proxy_port: proxy_port.into() })
    }

    /// A program that knows the servers' names.
    fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = self.world.command(BWRAP_PATH);
        command.args(["--dev-bind", "/", "/", "--ro-bind"]).arg(self.world.home.join("hosts"));
        command.arg("/etc/hosts").arg(program);
        command
    }

    /// Runs a script in a sandbox that allows the server's address and these flags.
    fn inside(&self, flags: &str, script: &str) -> Run {
        let mut command = self.command(&self.world.program);
        command.args(["sandbox", "--allow-host", &format!("127.0.0.2:{}", self.port)]);
        command.args(flags.split(' ')).args(["--", "bash", "-ec", script]).finish()
    }

    /// Runs a script once for each `$SITE`: the public one, to which TLS is only relayed, and the
    /// private one, which needs the real value of `$DEPLOY_API_TOKEN`.
    #[track_caller]
    fn prints_for_both_sites(&self, script: &str, wanted: &str) {
        let flags = "--allow-host public.test --credential DEPLOY_API_TOKEN=private.test";
        let script = format!(
            "env | grep {CANARY} && exit 1
            for name in public private; do (mkdir $name; cd $name; SITE=$name.test:$PORT\n{script}\n); done"
        );
        let run = self.inside(flags, &script).succeeded();
        assert_eq!(run.out, format!("{wanted}\n").repeat(2), "{run:?}");
    }
}

impl Drop for Scene {
    fn drop(&mut self) {
        // Waiting closes its input.
        _ = self.server.wait();
    }
}
