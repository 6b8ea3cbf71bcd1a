use pinfold_config::{ApprovalPolicy, Entry};
use pinfold_policy::{Access, BuiltIn, Inherit, Network};

use crate::{Scene, assert_mentions, rules};

#[test]
fn only_exec_defaults_to_read_only() {
    let scene = Scene::new();
    for (entry, base, approval) in [
        (Entry::Sandbox, BuiltIn::Workspace, ApprovalPolicy::Never),
        (Entry::Exec, BuiltIn::ReadOnly, ApprovalPolicy::Never),
        (Entry::Interactive, BuiltIn::Workspace, ApprovalPolicy::OnRequest),
    ] {
        let settings = scene.load_as(entry, &[]).unwrap();
        assert_eq!((settings.profile.base, settings.approval_policy), (Some(base), approval));
        assert_eq!(settings.profile.network, Network::Off);
        assert!(settings.warnings.is_empty());
    }
}

#[test]
fn each_layer_outranks_the_one_before() {
    let scene = Scene::with_user("sandbox_backend = 'user'\n[profiles.p]\nsandbox_backend = 'p'");
    let backend = |args: &[&str]| scene.load(args).backend;
    assert_eq!(backend(&[]).unwrap(), "user");
    scene.write("project/.pinfold/config.toml", "sandbox_backend = 'project'");
    scene.trust();
    assert_eq!(backend(&[]).unwrap(), "project");
    assert_eq!(backend(&["-c", "profile=p"]).unwrap(), "p");
    assert_eq!(backend(&["-p", "p", "-c", "sandbox_backend=c"]).unwrap(), "c");
    assert_eq!(backend(&["--backend", "flag", "-c", "sandbox_backend=c"]).unwrap(), "flag");
    assert_eq!(backend(&["--backend", "auto"]), None);
}

#[test]
fn a_config_profile_can_be_a_file_of_its_own() {
    let scene = Scene::new();
    scene.write(".pinfold/safe.config.toml", "sandbox_mode = 'read-only'");
    assert_eq!(scene.load(&["-p", "safe"]).profile.base, Some(BuiltIn::ReadOnly));
    assert_mentions(&scene.error(&["-p", "../.pinfold/safe"]), &["there is no config profile"]);
}

#[test]
fn the_higher_layer_chooses_the_profile_in_either_form() {
    let scene = Scene::with_user("default_permissions = ':danger-full-access'");
    assert_eq!(scene.load(&["-c", "sandbox_mode=read-only"]).profile.name, ":read-only");
    let scene = Scene::with_user("sandbox_mode = 'danger-full-access'");
    assert_eq!(scene.load(&["-c", "default_permissions=:workspace"]).profile.name, ":workspace");

    let both =
        Scene::with_user("sandbox_mode = 'workspace-write'\ndefault_permissions = ':read-only'");
    assert_eq!(both.load(&[]).profile.name, ":read-only");
    assert_mentions(&both.load(&[]).warnings[0], &["no effect", "`sandbox_mode`"]);
}

#[test]
fn tables_merge_and_lists_are_replaced() {
    let scene = Scene::with_user(
        "[shell_environment_policy]\ninherit = 'core'\nexclude = ['A']\nset = { X = '1' }\n\
         filters = { 'AWS_*' = 'exclude', PATH = 'include' }",
    );
    let overrides =
        ["exclude=['B']", "set.Y=a=b"].map(|key| format!("shell_environment_policy.{key}"));
    let filter = scene.load(&["-c", &overrides[0], "-c", &overrides[1]]).profile.environment;
    assert_eq!(filter.inherit, Inherit::Core);
    assert_eq!(filter.exclude, ["B", "AWS_*"]);
    assert_eq!(filter.include_only, ["PATH"]);
    assert_eq!(filter.set, [("X".into(), "1".into()), ("Y".into(), "a=b".into())].into());
}

#[test]
fn an_override_sets_one_key_whatever_its_text() {
    let sneaky = "sandbox_backend=\"x\"\nsandbox_mode=\"danger-full-access\"";
    assert_eq!(Scene::new().load(&["-c", sneaky]).profile.base, Some(BuiltIn::Workspace));
    let quoted = r#"permissions.p.filesystem."/a.b=c"=deny"#;
    let profile = Scene::new().load(&["-P", "p", "-c", quoted]).profile;
    assert_eq!(rules(&profile), [("/a.b=c", Access::Deny)]);
}

#[test]
fn the_workspace_write_table_belongs_to_its_mode() {
    let scene = Scene::with_user(
        "[sandbox_workspace_write]\nwritable_roots = ['~/a', 'b']\nnetwork_access = true\n\
         exclude_slash_tmp = true",
    );
    let profile = scene.load(&["-s", "workspace-write"]).profile;
    let beside_the_file = scene.path(".pinfold/b");
    let expected = ["~/a", beside_the_file.to_str().unwrap()].map(|path| (path, Access::Write));
    assert_eq!((rules(&profile), &profile.network), (expected.to_vec(), &Network::Open));
    for args in [["-s", "read-only"], ["-P", ":workspace"]] {
        let profile = scene.load(&args).profile;
        assert!(profile.files.is_empty() && profile.exclude_slash_tmp);
        assert_eq!(profile.network, Network::Off);
    }
}

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let text = "default_permissions = 'p'\n\n[permissions.p.filesystem]\n'/a' = 'deny'\n";
    let saved = |text: &str| format!("\u{feff}{}", text.replace('\n', "\r\n"));
    let expected = Scene::with_user(text).load(&[]).profile;
    assert_eq!(Scene::with_user(saved(text)).load(&[]).profile, expected);
    let broken = Scene::with_user(saved(&text.replace("deny", "dney")));
    assert_mentions(&broken.error(&[]), &["config.toml:4:"]);
}

#[test]
fn every_key_of_the_codex_sdk_loads() {
    let keys = [
        r#"openai_base_url="http://127.0.0.1:1/v1""#,
        r#"model_reasoning_effort="xhigh""#,
        "sandbox_workspace_write.network_access=true",
        r#"web_search="disabled""#,
        r#"approval_policy="on-failure""#,
        "model_providers={}",
    ];
    let settings = Scene::new().load(&keys.map(|key| ["--config", key]).concat());
    assert_eq!(settings.model.reasoning_effort.as_deref(), Some("xhigh"));
    assert_eq!(settings.profile.network, Network::Open);
    assert!(settings.warnings.is_empty());
    assert!(!settings.model.web_search);
}

#[test]
fn unused_codex_keys_share_one_warning() {
    let scene =
        Scene::with_user("notify = ['x']\n[analytics]\nenabled = false\n[tui]\ntheme = 'a'");
    let warnings = scene.load(&[]).warnings;
    assert_eq!(warnings.len(), 1);
    assert_mentions(&warnings[0], &["config.toml", "`analytics`, `notify`, `tui.theme`"]);
}

#[test]
fn the_terminal_settings_are_read() {
    use pinfold_config::{NotifyMethod, ThemeChoice};
    let text = "history.persistence = 'none'\n[tui]\ntheme = 'light'\n\
                notification_method = 'bel'\nnotifications = ['approval-requested']";
    let tui = Scene::with_user(text).load(&[]).tui;
    assert_eq!((tui.theme, tui.notification_method), (ThemeChoice::Light, NotifyMethod::Bel));
    assert!(tui.notify_of_approvals && !tui.notify_of_turns && !tui.save_history);
}

#[test]
fn a_remembered_model_keeps_the_rest_of_the_config() {
    let home = tempfile::tempdir().unwrap();
    let path = home.path().join("config.toml");
    std::fs::write(&path, "\u{feff}model = 'mine' # why\n[tui]\n").unwrap();
    pinfold_config::remember_model(home.path(), "ollama", "other").unwrap();
    let expected = "model_provider = \"ollama\"\nmodel = 'mine' # why\n[tui]\n";
    assert_eq!(std::fs::read_to_string(path).unwrap(), expected);
}
