//! curl, git, Node and Python.

use pinfold_testkit::{Transport, World};

use super::{PINFOLD, Scene};

#[test]
fn curl_by_connect_and_by_socks() {
    let Some(scene) = Scene::new() else { return };
    let script = r#"curl -fsS -H "Authorization: Bearer $DEPLOY_API_TOKEN" https://$SITE/
        curl -fsS -u "me:$DEPLOY_API_TOKEN" -x "socks5h://${ALL_PROXY#*//}" https://$SITE/"#;
    scene.prints_for_both_sites(script, "page\npage");

    let script = "curl -fsS https://public.test:$PORT/
        ! curl -fs https://private.test:$PORT/ && ! curl -fs --noproxy '*' https://public.test:$PORT/";
    let run = scene.inside("--allow-host public.test --log-denials", script).succeeded();
    assert_eq!(run.out, "page\n");
    assert!(run.err.contains(&format!("--allow-host private.test:{}", scene.port)), "{run:?}");
}

#[test]
fn git_clones_and_pushes_over_https() {
    let Some(scene) = Scene::new() else { return };
    scene.world.host("git clone -q --bare . ~/www/app.git");
    // Out of the command's reach, as any proxy of the user's is.
    scene.world.host("git config --global http.proxy http://corp.test");
    let script = "git clone -q https://me:$DEPLOY_API_TOKEN@$SITE/app.git .; cat a.txt
        git push -q origin HEAD:$name";
    scene.prints_for_both_sites(script, "red");
    let branches = scene.world.host("ls ~/www/app.git/refs/heads");
    assert_eq!(branches, "private\npublic\n");
}

#[test]
fn git_clones_over_ssh_with_the_user_s_own_command() {
    let ssh = match Transport::ssh() {
        Ok(ssh) => ssh,
        Err(prerequisite) => return prerequisite.missing(),
    };
    let Some(scene) = Scene::of(World::of_current_user(PINFOLD), "") else { return };
    let config = &ssh.words(&scene.world)[2];
    scene.world.host(&format!(
        "git config --global core.sshCommand 'ssh -F {config} -o HostName=ssh.test'"
    ));
    let port = scene.world.host(&format!("ssh -F {config} -G box | sed -n 's/^port //p'"));
    let clone = "git clone -q box:$PWD copy; cat copy/a.txt";

    // The address alone is not enough, so it is the proxy that ssh goes through.
    let address = format!("--allow-host 127.0.0.1:{}", port.trim());
    let refused = scene.inside(&address, clone);
    assert!(refused.err.contains("To allow: --allow-host ssh.test:"), "{refused:?}");
    let run = scene.inside(&format!("{address} --allow-host ssh.test"), clone).succeeded();
    assert_eq!(run.out, "red\n");
}

#[test]
fn node_s_fetch_and_websocket() {
    let Some(scene) = Scene::new() else { return };
    let script = r#"node --input-type=module - $SITE <<'JS'
const site = process.argv[2], headers = { authorization: `Bearer ${process.env.DEPLOY_API_TOKEN}` };
process.stdout.write(await (await fetch(`https://${site}/`, { headers })).text());
const socket = new WebSocket(`wss://${site}/`, { headers });
socket.onopen = () => socket.send("echo");
socket.onmessage = ({ data }) => { console.log(data); process.exit() };
JS"#;
    scene.prints_for_both_sites(script, "page\necho");
}

#[test]
fn python_with_its_strictest_certificate_checks() {
    let Some(scene) = Scene::new() else { return };
    let script = r#"python3 - $SITE <<'PY'
import os, ssl, sys
from urllib.request import Request, urlopen
context = ssl.create_default_context()
context.verify_flags |= ssl.VERIFY_X509_STRICT
request = Request(f"https://{sys.argv[1]}/", headers={"X-Api-Key": os.environ["DEPLOY_API_TOKEN"]})
print(urlopen(request, context=context).read().decode(), end="")
PY"#;
    scene.prints_for_both_sites(script, "page");
}
