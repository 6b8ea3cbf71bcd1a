//! `pinfold import`, on scratch homes.

use std::fs;

use pinfold_testkit::{CANARY, Finish, Run, World};

const CONFIG: &str = r#"# My model.
model = "big"
model_provider = "corp"
personality = "dry"
made_up = 1
profile = "fast"

[model_providers.corp]
base_url = "https://models.example/v1"
env_key = "CORP_KEY"
experimental_bearer_token = "SECRET"

[sandbox_workspace_write]
writable_roots = ["memories"]

[features]
shell_snapshot = false # too slow
shell_tool = false

[mcp_servers.docs]
command = "docs-server"

[mcp_servers.far]
command = "far-server"
environment_id = "elsewhere"

[projects."/a.b"]
trust_level = "trusted"
"#;

fn world(files: &[(&str, &str)]) -> World {
    let world = World::empty_of_current_user(crate::PINFOLD);
    fs::create_dir(&world.workspace).unwrap();
    files.iter().for_each(|(name, text)| world.write(name, text));
    world
}

fn import(world: &World) -> Run {
    world.pinfold().args(["import", "--from"]).arg(world.home.join(".codex")).finish()
}

fn config(world: &World) -> String {
    fs::read_to_string(world.home.join(".pinfold/config.toml")).unwrap()
}

#[track_caller]
fn assert_loads_quietly(world: &World) {
    let home = world.home.join(".pinfold");
    let entry = pinfold_config::Entry::Interactive;
    let settings = pinfold_config::load_without_project(&Default::default(), entry, Some(&home));
    assert_eq!(settings.unwrap().warnings, [""; 0]);
}

#[test]
fn what_works_comes_over_the_rest_is_named_and_a_second_run_changes_nothing() {
    let world = world(&[
        (
            ".codex/config.toml",
            &format!("\u{feff}{}", CONFIG.replace("SECRET", CANARY).replace('\n', "\r\n")),
        ),
        (".codex/fast.config.toml", "model = \"small\"\nnotify = [\"x\"]\n"),
        (".codex/auth.json", CANARY),
        (".codex/AGENTS.md", "Be brief."),
        (".codex/rules/good.rules", r#"prefix_rule(pattern = ["rm"], decision = "forbidden")"#),
        (".codex/rules/bad.rules", "prefix_rule("),
        (".codex/skills/pdf/SKILL.md", "Read it."),
        (".codex/skills/pdf/bin/run", "true"),
        (".codex/skills/.system/x/SKILL.md", "Not mine."),
    ]);
    #[cfg(unix)]
    world.host("ln -s ~/.codex/auth.json ~/.codex/skills/pdf/login");
    let theirs = world.tree(&world.home.join(".codex"));
    let out = import(&world).succeeded().out;
    let (brought, left) = out.split_once("Left behind:").unwrap();
    for what in
        ["model_providers.corp", "mcp_servers.docs", ": profile", "AGENTS.md", "good.rules", "pdf"]
    {
        assert!(brought.contains(what), "{what}: {out}");
    }
    for what in [
        "personality",
        "made_up",
        "shell_tool",
        "loosen",
        "servers.far",
        "pinfold trust",
        "notify",
        "bad.rules",
        "auth.json",
    ] {
        assert!(left.contains(what), "{what}: {out}");
    }
    assert_loads_quietly(&world);
    let text = config(&world);
    for what in ["# My model.\nmodel = \"big\"", "# too slow", ".codex"] {
        assert!(text.contains(what), "{what}: {text}");
    }
    let ours = world.tree(&world.home.join(".pinfold"));
    assert!(ours.keys().any(|path| path.ends_with("pdf/bin/run")));
    let all: String = ours.values().map(|(_, bytes)| String::from_utf8_lossy(bytes)).collect();
    assert!(
        !(all.clone() + &out).contains(CANARY)
            && !all.contains("Not mine")
            && !all.contains("far-")
    );

    let again = import(&world).succeeded().out;
    assert!(again.starts_with("Nothing new") && !again.contains("of its own"), "{again}");
    assert_eq!(world.tree(&world.home.join(".pinfold")), ours);
    assert_eq!(world.tree(&world.home.join(".codex")), theirs);
}

#[test]
fn nothing_of_the_users_own_is_overwritten() {
    let own = "# Mine.\nmodel_provider = \"anthropic\"\n\n[mcp_servers.docs]\ncommand = \"mine\"\n";
    let world = world(&[
        (".codex/config.toml", CONFIG),
        (".codex/AGENTS.md", "Theirs."),
        (".pinfold/config.toml", own),
        (".pinfold/AGENTS.md", "Mine."),
    ]);
    let out = import(&world).succeeded().out;
    assert_eq!(out.matches("of its own").count(), 4, "{out}");
    let text = config(&world);
    assert!(text.starts_with(own) && text.contains("corp") && !text.contains("big"), "{text}");
    assert_eq!(fs::read_to_string(world.home.join(".pinfold/AGENTS.md")).unwrap(), "Mine.");
    assert_loads_quietly(&world);
}

#[test]
fn a_bad_start_gets_a_message_and_the_result_still_loads() {
    assert!(import(&world(&[])).err.contains("--from"));
    let broken = world(&[(".codex/config.toml", "a = 1\nb ="), (".codex/AGENTS.md", "x")]);
    assert!(import(&broken).succeeded().out.contains("config.toml:2"));
    assert!(broken.home.join(".pinfold/AGENTS.md").exists());

    let dangling = "model = \"m\"\nmodel_provider = \"none\"\ndefault_permissions = \"a\"\n\
                    [permissions.a]\nextends = \"b\"\n[permissions.b]\nextends = \":read-only\"\n";
    let dangling = world(&[(".codex/config.toml", dangling)]);
    assert!(import(&dangling).succeeded().out.contains("its provider did not come over"));
    assert!(config(&dangling).contains("extends = \"b\"") && !config(&dangling).contains("model"));
    assert_loads_quietly(&dangling);

    let own = world(&[(".codex/AGENTS.md", "x"), (".pinfold/config.toml", "modle = 1")]);
    assert_eq!(import(&own).code(), Some(1));
    assert!(!own.home.join(".pinfold/AGENTS.md").exists());
}

/// Imports the files, and returns the settings that result and the list of what was left.
fn after(files: &[(&str, &str)]) -> (pinfold_config::Settings, String, World) {
    let world = world(files);
    let out = import(&world).succeeded().out;
    let (home, entry) = (world.home.join(".pinfold"), pinfold_config::Entry::Interactive);
    let settings = pinfold_config::load_without_project(&Default::default(), entry, Some(&home));
    let left = out.split_once("Left behind:").unwrap_or_default().1.to_owned();
    (settings.unwrap(), left, world)
}

#[test]
fn nothing_is_opened_without_what_held_it_in_check() {
    const FULL: &str = "sandbox_mode = 'danger-full-access'\n";
    const NETWORK: &str = "[sandbox_workspace_write]\nnetwork_access = true\n";
    let limited = "default_permissions = 'a'\n[permissions.a]\nextends = ':workspace'\n\
                   network = { enabled = true, mode = 'limited' }\n";
    let proxied = "features.network_proxy = true\n";
    let cases = [
        (limited.to_owned(), ("x", "")),
        (format!("{proxied}{NETWORK}"), ("x", "")),
        (format!("{proxied}permissions.a.network.enabled = true"), ("x", "")),
        (format!("{FULL}[[hooks.PreToolUse]]\nmatcher = 'x'"), ("x", "")),
        ("web_search = 'live'\ntools.web_search.allowed_domains = ['a.test']".into(), ("x", "")),
        (
            "[shell_environment_policy]\nignore_default_excludes = true\nexclude = ['', 'A*']"
                .into(),
            ("x", ""),
        ),
        (FULL.to_owned(), (".codex/rules/bad.rules", "prefix_rule(")),
        (FULL.to_owned(), (".codex/hooks.json", "{}")),
        (
            format!("sandbox_mode = 'read-only'\n{NETWORK}"),
            (".pinfold/config.toml", "sandbox_mode = 'workspace-write'"),
        ),
    ];
    let usual = after(&[(".codex/config.toml", "")]).0.profile;
    for (config, other) in cases {
        let (settings, left, _) = after(&[(".codex/config.toml", &config), other]);
        assert_eq!(settings.profile, usual, "{config}");
        assert!(settings.profile_names.is_empty() && !settings.model.web_search, "{config}");
        assert!(!left.is_empty(), "{config}");
    }
    assert_eq!(after(&[(".codex/config.toml", FULL)]).0.profile.name, ":danger-full-access");
}

#[test]
fn a_config_profile_or_an_allow_rule_stays_with_the_restriction_that_is_lost() {
    let theirs = "sandbox_mode = 'danger-full-access'\n\
                  [profiles.safe]\nmodel = 'm'\ndefault_permissions = 'absent'\n";
    let (settings, left, world) = after(&[
        (".codex/config.toml", theirs),
        (".codex/wary.config.toml", "model = 'm'\ndefault_permissions = 'absent'\n"),
    ]);
    assert_eq!(settings.profile.name, ":danger-full-access");
    assert_eq!(left.matches("would allow more").count(), 2, "{left}");
    assert!(!config(&world).contains("safe"));
    assert!(!world.home.join(".pinfold/wary.config.toml").exists());

    let (_, left, world) = after(&[
        (".codex/rules/git.rules", "prefix_rule(pattern = ['git'], decision = 'allow')"),
        (".codex/rules/no.rules", "prefix_rule(pattern = ['git', 'push'], decision = 'forbidden')"),
        (".pinfold/rules/no.rules", ""),
    ]);
    assert!(left.contains("no.rules forbids"), "{left}");
    assert!(!world.home.join(".pinfold/rules/git.rules").exists());
}
