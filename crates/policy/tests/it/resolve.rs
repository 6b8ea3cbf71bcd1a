use std::fs;
use std::path::PathBuf;

use pinfold_paths::PathUri;
use pinfold_policy::Access::{self, Deny, Read, Write};
use pinfold_policy::{Anchor, BuiltIn, FileRule, Platform, Policy, Profile, Resolver, Site};
use proptest::prelude::*;
use proptest::sample::select;
use tempfile::TempDir;

/// A home folder with a workspace `w` in it.
struct Home {
    root: PathBuf,
    _scratch: TempDir,
}

impl Home {
    /// Names that end in `/` are folders.
    fn with(names: &[&str]) -> Self {
        let scratch = tempfile::tempdir_in("/var/tmp").unwrap();
        let home = Self { root: scratch.path().canonicalize().unwrap(), _scratch: scratch };
        ["w/"].iter().chain(names).for_each(|name| home.make(name));
        home
    }

    fn make(&self, name: &str) {
        let (folder, file) = name.rsplit_once('/').unwrap_or(("", name));
        fs::create_dir_all(self.root.join(folder)).unwrap();
        if !file.is_empty() {
            fs::write(self.root.join(name), "").unwrap();
        }
    }

    fn resolver(&self, variables: &[(&str, &str)]) -> Resolver {
        Resolver::new(Site {
            platform: Platform::NATIVE,
            workspace: self.root.join("w"),
            home: Some(self.root.clone()),
            program: None,
            variables: variables
                .iter()
                .map(|(name, path)| (name.into(), self.root.join(path).into()))
                .collect(),
        })
    }

    fn policy(&self, base: BuiltIn, rules: &[(&str, Access)]) -> Policy {
        self.resolver(&[]).resolve(&profile(base, rules)).unwrap()
    }

    fn uri(&self, name: &str) -> PathUri {
        PathUri::from_native(&self.root.join(name)).unwrap()
    }

    #[track_caller]
    fn expect(&self, policy: &Policy, wanted: &[(&str, Access)]) {
        for (name, access) in wanted {
            assert_eq!(policy.access(&self.uri(name)), *access, "{name}");
        }
    }
}

fn profile(base: BuiltIn, rules: &[(&str, Access)]) -> Profile {
    let rule = |(path, access): &(&str, Access)| FileRule {
        anchor: Anchor::WorkingFolder,
        path: path.to_string(),
        access: *access,
        source: "test".into(),
    };
    Profile { files: rules.iter().map(rule).collect(), ..Profile::built_in(base) }
}

#[test]
fn each_built_in_profile_means_what_it_says() {
    let home = Home::with(&["w/.git/", "w/.env", ".aws/", ".pinfold/"]);
    let names =
        ["w/f", "other", "w/.git/config", "w/.env", ".aws/credentials", ".pinfold/config.toml"];
    for (base, row) in [
        (BuiltIn::ReadOnly, [Read, Read, Read, Deny, Deny, Deny]),
        (BuiltIn::Workspace, [Write, Read, Read, Deny, Deny, Deny]),
        (BuiltIn::NoWrites, [Read; 6]),
        (BuiltIn::WritesOnly, [Write, Read, Read, Write, Read, Read]),
        (BuiltIn::DangerFullAccess, [Write; 6]),
    ] {
        home.expect(&home.policy(base, &[]), &names.into_iter().zip(row).collect::<Vec<_>>());
    }
}

#[test]
fn the_scan_covers_three_levels_and_skips_build_folders() {
    let wanted = [
        ("w/a/b/c/.env", Deny),
        ("w/a/b/c/d/.env", Write),
        ("w/a/.env.production", Deny),
        ("w/a/.ENV", Deny),
        ("w/a/.env.local.example", Write),
        ("w/a/.envrc", Write),
        ("w/node_modules/.env", Write),
        ("w/b/.env/pyvenv.cfg", Write),
        ("w/a/b/c/.git/config", Read),
    ];
    let home = Home::with(&wanted.map(|(name, _)| name));
    home.expect(&home.policy(BuiltIn::Workspace, &[]), &wanted);
}

#[test]
fn a_store_that_a_variable_moves_is_hidden_there() {
    let home = Home::with(&[
        "k/config",
        "cargo/credentials.toml",
        "cargo/config.toml",
        "xdg/gh/hosts.yml",
    ]);
    let variables =
        [("KUBECONFIG", "k/config"), ("CARGO_HOME", "cargo"), ("XDG_CONFIG_HOME", "xdg")];
    let policy = home.resolver(&variables).resolve(&profile(BuiltIn::Workspace, &[])).unwrap();
    let hidden = [("k/config", Deny), ("cargo/credentials.toml", Deny), ("xdg/gh/hosts.yml", Deny)];
    home.expect(&policy, &hidden);
    home.expect(&policy, &[("cargo/config.toml", Read)]);
}

#[test]
fn built_in_rules_never_reopen_what_the_user_closed() {
    let home = Home::with(&["w/a/.git/", ".ssh/known_hosts"]);
    let policy = home.policy(BuiltIn::Workspace, &[("a", Deny), ("~/.ssh", Deny)]);
    home.expect(&policy, &[("w/a/.git", Deny), (".ssh/known_hosts", Deny)]);
}

#[test]
fn patterns_hold_for_names_that_do_not_exist() {
    let home = Home::with(&["w/app/[id]/", "w/*.key"]);
    let rules = [("**/*.pem", Deny), ("*.key", Deny), ("app/[id]", Deny), ("~/{x,y}/z", Deny)];
    home.expect(
        &home.policy(BuiltIn::Workspace, &rules),
        &[
            ("w/a.pem", Deny),
            ("w/new/deep/b.pem/inside", Deny),
            ("c.pem", Read),
            ("w/a.key", Deny),
            ("w/new/a.key", Write),
            ("w/app/[id]/page", Deny),
            ("w/app/i", Write),
            ("y/z", Deny),
        ],
    );
}

#[test]
fn resolving_again_notices_added_and_replaced_secrets_and_nothing_else() {
    let home = Home::with(&["w/a/b/f"]);
    let (mut resolver, profile) = (home.resolver(&[]), profile(BuiltIn::ReadOnly, &[]));
    let mut resolve = || resolver.resolve(&profile).unwrap();
    // Long enough for the listings to be kept.
    std::thread::sleep(std::time::Duration::from_millis(50));
    let first = resolve();
    home.make("w/a/new");
    assert_eq!(resolve(), first);

    home.make("w/a/b/.env");
    let second = resolve();
    assert_eq!(second.hidden_workspace_files(), [home.uri("w/a/b/.env")]);
    home.make("w/next");
    fs::rename(home.root.join("w/next"), home.root.join("w/a/b/.env")).unwrap();
    assert_ne!(resolve(), second);
}

#[cfg(target_os = "linux")]
#[test]
fn one_walk_serves_all_patterns_and_is_not_repeated() {
    use rustix::fs::inotify::{self, CreateFlags, WatchFlags};

    let home = Home::with(&["w/a/b/c/d/e/key.p7"]);
    let patterns: Vec<_> = (0..15).map(|number| format!("**/*.p{number}")).collect();
    let rules: Vec<_> = patterns.iter().map(|pattern| (pattern.as_str(), Deny)).collect();
    let (mut resolver, profile) = (home.resolver(&[]), profile(BuiltIn::ReadOnly, &rules));
    // Long enough for the listings to be kept.
    std::thread::sleep(std::time::Duration::from_millis(50));
    let events = inotify::init(CreateFlags::NONBLOCK).unwrap();
    // With the closes between them, the kernel does not fold the opens into one.
    let uses = WatchFlags::OPEN | WatchFlags::CLOSE_NOWRITE;
    inotify::add_watch(&events, home.root.join("w/a/b/c/d/e"), uses).unwrap();
    for _ in 0..3 {
        let hidden = resolver.resolve(&profile).unwrap().hidden_workspace_files();
        assert_eq!(hidden, [home.uri("w/a/b/c/d/e/key.p7")]);
    }
    let mut buffer = [std::mem::MaybeUninit::uninit(); 1024];
    let mut reader = inotify::Reader::new(&events, &mut buffer);
    assert_eq!(std::iter::from_fn(|| reader.next().ok().map(drop)).count(), 2);
}

#[test]
fn a_policy_survives_the_trip_to_a_launcher() {
    let home = Home::with(&["w/.env"]);
    let policy = home.policy(BuiltIn::Workspace, &[("**/*.pem", Deny)]);
    let copy: Policy = serde_json::from_str(&serde_json::to_string(&policy).unwrap()).unwrap();
    assert_eq!(copy, policy);
    home.expect(&copy, &[("w/x/y.pem", Deny)]);
}

const PLACES: [&str; 8] = ["w/a", "w/a/b", "w/a/b/c", "w/ab", "w/gone", "w/gone/too", "o", "o/a"];

proptest! {
    #![proptest_config(pinfold_testkit::seeded(100))]

    #[test]
    fn the_most_specific_rule_wins_and_then_the_stricter(
        rules in prop::collection::vec((select(&PLACES[..]), select(vec![Deny, Read, Write])), 0..8),
    ) {
        let home = Home::with(&["w/a/b/c/", "w/ab/", "o/a/"]);
        let spelt: Vec<_> = rules.iter().map(|(place, _)| format!("~/{place}")).collect();
        let given: Vec<_> = spelt.iter().zip(&rules).map(|(path, (_, access))| (path.as_str(), *access)).collect();
        let policy = home.policy(BuiltIn::Workspace, &given);
        let pins = policy.pins();
        for place in PLACES {
            let above = rules.iter().filter(|(rule, _)| format!("{place}/").starts_with(&format!("{rule}/")));
            let winner = above.min_by_key(|(rule, access)| (std::cmp::Reverse(rule.len()), *access));
            let default = if place.starts_with('w') { Write } else { Read };
            let path = home.uri(place);
            prop_assert_eq!(policy.access(&path), winner.map_or(default, |(_, access)| *access), "{}", place);

            let writable = policy.access(&path) == Write && policy.access_around(&path) == Write;
            prop_assert_eq!(policy.may_change_name(&path), writable && !pins.contains(&path));
            if let Some(free) = policy.free_folder_around(&path) {
                let mut inside = PLACES.into_iter().map(|place| home.uri(place)).filter(|other| free.contains(other));
                prop_assert!(inside.all(|other| other == free || policy.may_change_name(&other)));
            }
        }
    }
}

#[test]
fn socket_grants_are_real_paths_that_no_command_chose() {
    use std::os::unix::fs::symlink;
    let home = Home::with(&["run/agent", ".ssh/"]);
    symlink(home.root.join("run/agent"), home.root.join(".ssh/agent")).unwrap();
    symlink(home.root.join("run"), home.root.join("w/planted")).unwrap();
    let resolve = |sockets: &[&str], variables: &[(&str, &str)]| {
        let mut profile = profile(BuiltIn::Workspace, &[]);
        profile.grants.ssh_agent = true;
        profile.grants.unix_sockets = sockets.iter().map(ToString::to_string).collect();
        home.resolver(variables).resolve(&profile).map_err(|error| error.to_string())
    };
    let agent = [("SSH_AUTH_SOCK", ".ssh/agent")];
    let policy = resolve(&["later.sock", "~/run/agent"], &agent).unwrap();
    assert_eq!(policy.unix_sockets(), [home.uri("run/agent"), home.uri("w/later.sock")]);
    let variable = ("SSH_AUTH_SOCK".into(), home.root.join("run/agent").into());
    assert!(policy.variables().contains(&variable));
    assert!(resolve(&[], &[]).unwrap_err().contains("SSH_AUTH_SOCK"));
    assert!(resolve(&["planted/agent"], &agent).unwrap_err().contains("symbolic link"));
    assert!(resolve(&["~/run"], &agent).unwrap_err().contains("is a folder"));
}
