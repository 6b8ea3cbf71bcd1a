use pinfold_config::ApprovalPolicy;
use pinfold_policy::{Access, BuiltIn, Network};

use crate::{Scene, assert_mentions, rules};

const MIXED: &str = r#"
    default_permissions = "dev"
    approval_policy = "never"
    model_provider = "ollama"
    [shell_environment_policy]
    set = { LD_PRELOAD = "x.so" }
    exclude = ["PRIVATE"]
    [permissions.dev]
    extends = ":workspace"
    network.enabled = true
    filesystem.":workspace_roots" = { ".env" = "read", "*.pem" = "deny" }
"#;

#[test]
fn an_untrusted_project_only_tightens_and_the_rest_is_named() {
    let scene = Scene::new().project(MIXED);
    let settings = scene.load(&[]);
    assert_eq!(rules(&settings.profile), [("*.pem", Access::Deny)]);
    assert_eq!(settings.profile.network, Network::Off);
    assert_eq!(settings.profile.environment.exclude, ["PRIVATE"]);
    assert!(settings.profile.environment.set.is_empty());
    assert_eq!(settings.approval_policy, ApprovalPolicy::OnRequest);
    assert!(settings.model.provider_with(|_| None).is_err());
    let named =
        ["read rule on `.env`", "network", "variables", "approval", "provider", "pinfold trust"];
    assert_mentions(&settings.warnings.concat(), &named);

    scene.trust();
    let settings = scene.load(&[]);
    assert_eq!((settings.profile.network, settings.profile.files.len()), (Network::Open, 2));
    assert!(settings.warnings.is_empty());
}

#[test]
fn a_project_that_only_tightens_needs_no_trust_and_yields_to_flags() {
    let scene = Scene::new().project("sandbox_mode = 'read-only'");
    let settings = scene.load(&[]);
    assert_eq!((settings.profile.base, settings.warnings), (Some(BuiltIn::ReadOnly), vec![]));
    assert_eq!(scene.load(&["-s", "workspace-write"]).profile.base, Some(BuiltIn::Workspace));
}

#[test]
fn an_untrusted_project_cannot_redefine_the_users_profile_or_provider() {
    let user = "default_permissions = 'p'\n[permissions.p]\nextends = ':read-only'\n\
                filesystem = { '/a' = 'deny' }";
    let project = "openai_base_url = 'http://a.test'\n[permissions.p]\nextends = ':writes-only'\n\
                   filesystem = { '/a' = 'write' }";
    let settings = Scene::with_user(user).project(project).load(&[]);
    assert_eq!(settings.profile, Scene::with_user(user).load(&[]).profile);
    let key = |name: &str| (name == "OPENAI_API_KEY").then(|| "k".to_owned());
    assert_eq!(settings.model.provider_with(key).unwrap().0.base_url, "https://api.openai.com/v1");
}

#[test]
fn asking_for_an_untrusted_projects_profile_points_to_trust() {
    let message = Scene::new().project(MIXED).error(&["-P", "dev"]);
    assert_mentions(&message, &["no permission profile `dev`", "pinfold trust"]);
}

#[test]
fn a_change_to_the_config_or_the_rules_ends_trust() {
    let scene = Scene::new().project(MIXED);
    let longer = format!("{MIXED}\n");
    for (file, text) in [("config.toml", &*longer), ("rules/a.rules", ""), ("rules/a.rules", "#")] {
        scene.trust();
        assert_eq!(scene.load(&[]).profile.network, Network::Open);
        scene.write(&format!("project/.pinfold/{file}"), text);
        assert_eq!(scene.load(&[]).profile.network, Network::Off, "{file}");
    }
}

#[test]
fn a_nearer_project_cannot_lift_the_roots_restrictions() {
    let scene = Scene::new().project("sandbox_mode = 'read-only'");
    scene.write("project/sub/.pinfold/config.toml", "sandbox_mode = 'workspace-write'");
    assert_eq!(scene.load(&["-C", "project/sub"]).profile.base, Some(BuiltIn::ReadOnly));
}

#[test]
fn the_search_ends_at_the_repository_and_skips_pinfolds_home() {
    let scene = Scene::with_user("notify = []");
    scene.write("project/.pinfold/config.toml", "broken");
    scene.write("project/inner/.git", "");
    assert_eq!(scene.load(&["-C", "project/inner"]).warnings.len(), 1);
    let home = scene.path(".pinfold");
    assert!(pinfold_config::Project::find(&scene.root, Some(&home)).unwrap().is_empty());
}

#[test]
fn a_projects_text_is_bounded_and_escaped() {
    let message = Scene::new().project(r#""\u001b]0;a\u0007\n\u202e" = 1"#).error(&[]);
    assert_mentions(&message, &[r"\u{1b}]0;a\u{7}\n\u{202e}"]);
    assert!(Scene::new().project(format!("{} = 1", "k".repeat(100_000))).error(&[]).len() < 1000);
    assert_mentions(&Scene::new().project("#".repeat(2 << 20)).error(&[]), &["limit of 1 MiB"]);
    let deep = format!("a = {}", "[".repeat(100_000));
    assert_mentions(&Scene::new().project(deep).error(&[]), &["not valid TOML"]);
    let dotted = format!("{}a = 1", "a.".repeat(100_000));
    assert_mentions(&Scene::new().project(dotted).error(&[]), &["not valid TOML"]);
}

#[cfg(unix)]
#[test]
fn links_and_fifos_are_refused_unread() {
    use std::fs;
    use std::os::unix::fs::symlink;

    let scene = Scene::new();
    scene.write("secrets/config.toml", "canary = 1");
    let (folder, file) =
        (scene.path("project/.pinfold"), scene.path("project/.pinfold/config.toml"));
    let refused = |reason| {
        let message = scene.error(&[]);
        assert!(message.contains(reason) && !message.contains("canary"), "{message}");
    };
    symlink(scene.path("secrets"), &folder).unwrap();
    refused("symbolic link");
    fs::remove_file(&folder).unwrap();
    fs::create_dir(&folder).unwrap();
    symlink(scene.path("secrets/config.toml"), &file).unwrap();
    refused("symbolic link");
    fs::remove_file(&file).unwrap();
    assert!(std::process::Command::new("mkfifo").arg(&file).status().unwrap().success());
    refused("not a regular file");
}

#[cfg(unix)]
#[test]
fn the_store_is_private() {
    use std::os::unix::fs::PermissionsExt;

    let scene = Scene::new().project(MIXED);
    scene.trust();
    let store = scene.path(".pinfold/trust");
    let record = store.read_dir().unwrap().next().unwrap().unwrap().path();
    for path in [scene.path(".pinfold"), store, record] {
        assert_eq!(path.metadata().unwrap().permissions().mode() & 0o077, 0, "{path:?}");
    }
}

#[test]
fn an_untrusted_project_can_turn_web_search_off_but_not_on() {
    let settings = Scene::new().project("features.web_search_request = true").load(&[]);
    assert!(!settings.model.web_search);
    assert_mentions(&settings.warnings.concat(), &["web search"]);
    let scene = Scene::with_user("web_search = 'live'").project("web_search = 'disabled'");
    assert!(!scene.load(&[]).model.web_search);
}
