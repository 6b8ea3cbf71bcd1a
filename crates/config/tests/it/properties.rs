use pinfold_config::{Entry, Settings};
use pinfold_paths::PathUri;
use pinfold_policy::{Network, Platform, Policy, Resolver, Site};
use pinfold_testkit::seeded;
use proptest::prelude::*;
use proptest::sample::select;

use crate::Scene;

const FILES: &[&str] = &[
    ".ssh/id_ed25519",
    ".pinfold/config.toml",
    "notes/a",
    "project/.env",
    "project/.git/config",
    "project/a/b/.env",
    "project/a/b/c",
    "project/a/x.pem",
];
const VARIABLES: &[&str] = &["API_TOKEN", "EDITOR", "PATH"];

/// Each key that bears on the policy, with the values to try.
fn keys() -> Vec<(String, Vec<&'static str>)> {
    let switch = || vec!["true", "false"];
    let access = || vec!["'read'", "'write'", "'deny'"];
    let mut keys = vec![
        ("sandbox_mode".into(), vec!["'read-only'", "'workspace-write'", "'danger-full-access'"]),
        ("default_permissions".into(), vec!["'p'", "'p'", "'p'", "':no-writes'", "':writes-only'"]),
        ("permissions.p.extends".into(), vec!["':read-only'", "':workspace'", "':writes-only'"]),
        ("permissions.p.allow_git".into(), switch()),
        ("permissions.p.timeout".into(), vec!["1", "9"]),
        ("permissions.p.env".into(), vec!["[]", "['API_TOKEN']"]),
        ("permissions.p.workspace_roots.'../notes'".into(), switch()),
        ("permissions.p.network.enabled".into(), switch()),
        ("sandbox_workspace_write.network_access".into(), switch()),
        ("sandbox_workspace_write.writable_roots".into(), vec!["[]", "['~/notes']"]),
        ("shell_environment_policy.inherit".into(), vec!["'all'", "'core'", "'none'"]),
        ("shell_environment_policy.ignore_default_excludes".into(), switch()),
        ("shell_environment_policy.set.PATH".into(), vec!["'a'", "'b'"]),
    ];
    for list in ["exclude", "include_only"] {
        keys.push((format!("shell_environment_policy.{list}"), vec!["[]", "['*']", "['EDITOR']"]));
    }
    for host in ["a.test", "b.test"] {
        keys.push((format!("permissions.p.network.domains.'{host}'"), vec!["'allow'", "'deny'"]));
    }
    for path in ["~/.ssh", "~/.pinfold", "~/notes"] {
        keys.push((format!("permissions.p.filesystem.'{path}'"), access()));
    }
    let in_workspace = |path| format!("permissions.p.filesystem.':workspace_roots'.'{path}'");
    keys.extend([".env", ".git", "a", "a/b"].map(|path| (in_workspace(path), access())));
    keys.extend(["**/*.pem", "a*"].map(|glob| (in_workspace(glob), vec!["'deny'"])));
    keys.push((in_workspace("."), vec!["'read'", "'write'"]));
    keys
}

fn config() -> impl Strategy<Value = String> {
    let line = |(key, values): (String, Vec<&'static str>)| {
        prop::option::of(select(values).prop_map(move |value| format!("{key} = {value}\n")))
    };
    let lines: Vec<_> = keys().into_iter().map(line).collect();
    let defined = "permissions.p.description = ''\n".to_owned();
    lines.prop_map(move |lines| lines.into_iter().flatten().chain([defined.clone()]).collect())
}

fn resolve(scene: &Scene, settings: &Settings) -> Option<Policy> {
    let site = Site {
        platform: Platform::NATIVE,
        workspace: settings.workspace.clone(),
        home: Some(scene.root.clone()),
        program: None,
        variables: VARIABLES.iter().map(|name| (name.into(), "host".into())).collect(),
    };
    Resolver::new(site).resolve(&settings.profile).ok()
}

fn reaches(network: &Network, host: &String) -> bool {
    match network {
        Network::Off => false,
        Network::Managed { allow, deny } => allow.contains(host) && !deny.contains(host),
        Network::Open => true,
    }
}

proptest! {
    #![proptest_config(seeded(300))]

    #[test]
    fn an_untrusted_project_never_loosens(user in config(), project in config()) {
        let scene = Scene::new();
        FILES.iter().for_each(|file| scene.write(file, ""));
        scene.write(".pinfold/config.toml", user);
        scene.write("project/.pinfold/config.toml", "");
        let before = scene.load(&[]);
        scene.write("project/.pinfold/config.toml", project);
        let after = scene.load(&[]);
        let policies = resolve(&scene, &before).zip(resolve(&scene, &after));
        prop_assume!(policies.is_some());
        let (wide, narrow) = policies.unwrap();

        for file in FILES {
            for path in PathUri::from_native(&scene.path(file)).unwrap().ancestors() {
                prop_assert!(narrow.access(&path) <= wide.access(&path), "{path}");
            }
        }
        for variable in narrow.variables().iter().filter(|(name, _)| VARIABLES.iter().any(|known| name == known)) {
            prop_assert!(wide.variables().contains(variable), "{variable:?}");
        }
        for host in ["a.test", "b.test", "c.test"].map(String::from) {
            prop_assert!(reaches(narrow.network(), &host) <= reaches(wide.network(), &host), "{host}");
        }
        prop_assert!(after.profile.grants.git <= before.profile.grants.git);
        let seconds = |policy: &Policy| policy.limits().timeout.map_or(u64::MAX, |time| time.as_secs());
        prop_assert!(seconds(&narrow) <= seconds(&wide));
    }

    #[test]
    fn a_damaged_file_loads_or_gives_a_printable_error(
        text in config(),
        at in any::<prop::sample::Index>(),
        damage in r#"[\[\]{}"'=.,#\\a1\x00\x1b\r\n é]{0,6}"#,
    ) {
        let mut text = text;
        text.insert_str(at.index(text.len()), &damage);
        let shown = match Scene::new().project(text).load_as(Entry::Sandbox, &[]) {
            Ok(settings) => settings.warnings.concat(),
            Err(error) => error.to_string(),
        };
        prop_assert!(!shown.contains(char::is_control), "{shown:?}");
    }

    #[test]
    fn any_flag_value_loads_or_names_its_flag(
        flag in select(&["allow-host", "credential", "env", "memory", "timeout", "write", "config"][..]),
        value in r#"[0-9]{0,22}[\[\]*:=."'aeGms\x1bé/ -]{0,10}"#,
    ) {
        if let Err(error) = Scene::new().load_as(Entry::Sandbox, &[&format!("--{flag}={value}")]) {
            let name = if flag == "config" { "-c: ".to_owned() } else { format!("--{flag}: ") };
            prop_assert!(error.to_string().starts_with(&name), "{error}");
        }
    }
}
