use std::time::Duration;

use pinfold_policy::{Access, Anchor, BuiltIn, Grants, Limits, Network};

use crate::{Scene, assert_mentions, rules};

fn managed(allow: &[&str], deny: &[&str]) -> Network {
    let owned = |hosts: &[&str]| hosts.iter().map(|&host| host.to_owned()).collect();
    Network::Managed { allow: owned(allow), deny: owned(deny) }
}

#[test]
fn file_rules_keep_their_anchor_and_spelling() {
    let scene = Scene::with_user(
        r#"
        [permissions.dev.filesystem]
        ":minimal" = "read"
        ":tmpdir" = "write"
        "~/datasets/**" = "write"
        "/repo" = { "." = "read", "a" = "none" }
        ":workspace_roots" = { "." = "write", "**/*.pem" = "deny", "~x" = "read" }
        "#,
    );
    let profile = scene.load(&["-P", "dev"]).profile;
    let found: Vec<_> =
        profile.files.iter().map(|r| (r.anchor, r.path.as_str(), r.access)).collect();
    let expected = [
        (Anchor::WorkingFolder, "/repo", Access::Read),
        (Anchor::WorkingFolder, "/repo/a", Access::Deny),
        (Anchor::Minimal, "", Access::Read),
        (Anchor::Tmpdir, "", Access::Write),
        (Anchor::WorkspaceRoots, "**/*.pem", Access::Deny),
        (Anchor::WorkspaceRoots, "", Access::Write),
        (Anchor::WorkspaceRoots, "./~x", Access::Read),
        (Anchor::WorkingFolder, "~/datasets", Access::Write),
    ];
    assert_eq!(found, expected);
    assert_eq!(
        (profile.base, profile.files[0].source.as_str()),
        (None, "permissions.dev.filesystem")
    );
}

#[test]
fn a_profile_overrides_the_one_that_it_extends() {
    let scene = Scene::with_user(
        r#"
        [permissions.parent]
        extends = ":workspace"
        allow_git = true
        timeout = 30
        filesystem = { "/a" = "read", "/b" = "deny" }
        [permissions.child]
        extends = "parent"
        allow_git = false
        filesystem = { "/a" = "write" }
        "#,
    );
    let profile = scene.load(&["-P", "child"]).profile;
    assert_eq!(rules(&profile), [("/a", Access::Write), ("/b", Access::Deny)]);
    assert_eq!((profile.base, profile.grants.git), (Some(BuiltIn::Workspace), false));
    assert_eq!(profile.limits.timeout, Some(Duration::from_secs(30)));
}

#[test]
fn the_network_follows_its_switch_and_its_hosts() {
    let hosts = "domains = { '**.a.test' = 'allow', 'b.a.test' = 'deny' }";
    let listed = format!("enabled = true\n{hosts}");
    let cases: [(&str, &[&str], Network); 7] = [
        ("", &[], Network::Off),
        ("enabled = true", &[], Network::Open),
        ("enabled = true", &["--allow-host", "c.test"], Network::Open),
        ("enabled = true\ndomains = { 'b.test' = 'deny' }", &[], Network::Off),
        (&listed, &[], managed(&["a.test", "*.a.test"], &["b.a.test"])),
        (hosts, &["--allow-host", "fd00::1"], managed(&["[fd00::1]"], &["b.a.test"])),
        (hosts, &["--allow-network"], managed(&["*"], &["b.a.test"])),
    ];
    for (keys, flags, expected) in cases {
        let scene =
            Scene::with_user(format!("default_permissions = 'p'\n[permissions.p.network]\n{keys}"));
        assert_eq!(scene.load(flags).profile.network, expected, "{keys} {flags:?}");
    }
    let forgotten = Scene::with_user(format!("[permissions.p.network]\n{hosts}"));
    assert_mentions(&forgotten.load(&["-P", "p"]).warnings[0], &["enabled = true"]);
}

#[test]
fn each_grant_is_both_a_flag_and_a_key() {
    let scene = Scene::with_user(
        r#"
        [permissions.p]
        extends = ":workspace"
        workspace_roots = { "../side" = true, "../not" = false }
        allow_git = true
        allow_ssh_agent = true
        allow_gpu = true
        env = ["A", "B=c=d"]
        credentials = { TOKEN = "api.test:443" }
        timeout = "1m 30s"
        memory = "1.5G"
        max_processes = 64
        [permissions.p.network]
        enabled = true
        domains = { "localhost:5432" = "allow" }
        unix_sockets = { "/run/s" = "allow", "/run/t" = "deny" }
        publish = [8080]
        "#,
    );
    let flags = "--add-dir ../side --allow-git --allow-ssh-agent --allow-gpu --env A --env B=c=d \
        --credential TOKEN=api.test:443 --timeout 90s --memory 1536M --max-processes 64 \
        --allow-host localhost:5432 --allow-unix-socket /run/s --publish 8080";
    let mut profile = scene.load(&flags.split_whitespace().collect::<Vec<_>>()).profile;
    profile.name = "p".into();
    assert_eq!(profile, scene.load(&["-P", "p"]).profile);

    let grants = Grants {
        git: true,
        git_hooks: false,
        ssh_agent: true,
        gpu: true,
        local_binding: false,
        unix_sockets: vec!["/run/s".into()],
        published_ports: vec![8080],
        credentials: [("TOKEN".into(), "api.test:443".into())].into(),
    };
    let timeout = Some(Duration::from_secs(90));
    let limits = Limits { timeout, memory_bytes: Some(3 << 29), max_processes: Some(64) };
    assert_eq!((profile.grants, profile.limits), (grants, limits));
    assert_eq!(profile.network, managed(&["localhost:5432", "api.test:443"], &[]));
    let granted = [("A".into(), None), ("B".into(), Some("c=d".into()))];
    assert_eq!(profile.environment.granted, granted.into());
}
