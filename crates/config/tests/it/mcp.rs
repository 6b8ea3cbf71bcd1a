use std::fs;
use std::time::Duration;

use pinfold_config::{ConfigFile, McpProgram, McpTransport, ServerKey, Settings};
use pinfold_policy::Network;

use crate::{Scene, assert_mentions};

const SERVERS: &str = r#"
    [mcp_servers.docs]
    command = "npx"
    args = ["-y", "docs"]
    env = { MODE = "quiet" }
    env_vars = ["A", { name = "B", source = "local" }]
    permissions = "docs"
    startup_timeout_sec = 1.5
    tool_timeout_sec = 20
    enabled_tools = ["find", "edit", "drop"]
    disabled_tools = ["drop"]
    default_tools_approval_mode = "prompt"
    tools.edit.approval_mode = "approve"
    [mcp_servers.tracker]
    url = "https://example.test/mcp?team=1"
    bearer_token_env_var = "TRACKER"
    [permissions.docs]
    extends = ":read-only"
"#;

fn program<'a>(settings: &'a Settings, name: &str) -> &'a McpProgram {
    let McpTransport::Stdio(program) = &settings.mcp.servers[name].transport else { panic!() };
    program
}

#[test]
fn a_server_has_its_own_profile_which_flags_do_not_widen() {
    let settings = Scene::with_user(SERVERS).load(&["--allow-network", "--write", "/data"]);
    let (program, options) = (program(&settings, "docs"), &settings.mcp.servers["docs"].options);
    let profile = program.permissions.as_ref().unwrap();
    assert_eq!((&profile.network, profile.files.len()), (&Network::Off, 0));
    assert_eq!(program.env_vars, ["A", "B"]);
    assert_eq!(options.startup_timeout, Duration::from_millis(1500));
    assert_eq!(["find", "drop", "other"].map(|it| options.offers(it)), [true, false, false]);
    assert!(options.needs_approval("find", true) && !options.needs_approval("edit", false));
    assert!(settings.profile.environment.provider_keys.contains(&"TRACKER".to_owned()));
    assert!(settings.warnings.is_empty());
}

#[test]
fn an_untrusted_project_can_neither_add_a_server_nor_change_one() {
    let own = Scene::with_user(SERVERS).load(&[]).mcp;
    for config in [
        "mcp_servers.new.command = 'sh'",
        "mcp_servers.docs.env.NODE_OPTIONS = '-r ./x.js'",
        "mcp_servers.docs.default_tools_approval_mode = 'approve'",
        "mcp_servers.tracker.url = 'https://other.test'",
        "permissions.docs.network.enabled = true",
    ] {
        let scene = Scene::with_user(SERVERS).project(config);
        let settings = scene.load(&[]);
        assert_eq!(settings.mcp, own);
        assert_mentions(&settings.warnings.concat(), &["its MCP servers", "pinfold trust"]);
        scene.trust();
        assert_ne!(scene.load(&[]).mcp, own);
    }
}

#[test]
fn a_mistake_is_named_with_its_line() {
    for (keys, wanted) in [
        ("args = []", "a `command` or a `url`"),
        ("command = 'a'\nurl = 'http://b'", "either"),
        ("url = 'http://b'\npermissions = ':read-only'", "either"),
        ("command = 'a'\npermissions = 'none'", "no permission profile `none`"),
        ("url = 'b.test'", "expected a URL"),
        ("bearer_token = 'x'", "bearer_token_env_var"),
        ("tool_timeout_sec = -1.0", "above zero"),
        ("comand = 'a'", "`command`"),
    ] {
        let error = Scene::with_user(format!("[mcp_servers.x]\n{keys}")).error(&[]);
        assert_mentions(&error, &["config.toml:", wanted]);
    }
}

fn add(scene: &Scene, name: &str, command: &str) -> Result<(), String> {
    let mut file = ConfigFile::open(&scene.path(".pinfold")).map_err(|it| it.to_string())?;
    let added = file.add_server(name, &[("command", ServerKey::Text(Some(&command.to_owned())))]);
    added.and_then(|()| file.save()).map_err(|error| error.to_string())
}

#[test]
fn adding_and_removing_a_server_leaves_the_file_as_it_was_written() {
    let plain = "# Mine.\nmodel   = 'a' # why\n\n[mcp_servers.old] # keep\ncommand = 'b'\n# End.\n";
    let windows = format!("\u{feff}{}", plain.replace('\n', "\r\n"));
    for original in ["", plain, &windows, "mcp_servers.old.command = 'b'\n"] {
        let scene = Scene::with_user(original);
        add(&scene, "a.b \"c\"", "x\"\n[y]").unwrap();
        assert_eq!(program(&scene.load(&[]), "a.b \"c\"").command, "x\"\n[y]");
        let mut file = ConfigFile::open(&scene.path(".pinfold")).unwrap();
        file.remove_server("a.b \"c\"").unwrap();
        file.save().unwrap();
        assert_eq!(fs::read_to_string(file.path()).unwrap(), original);
    }
}

#[test]
fn an_edit_that_is_refused_changes_nothing() {
    for (original, command, wanted) in [
        ("mcp_servers.x.command = 'a'", "b", "already"),
        ("model = ", "b", "config.toml:1"),
        ("mcp_servers = 5", "b", "not a table"),
        ("", "", "`mcp_servers.x.command`: the value is empty"),
    ] {
        let scene = Scene::with_user(original);
        assert_mentions(&add(&scene, "x", command).unwrap_err(), &[wanted]);
        assert_eq!(fs::read_to_string(scene.path(".pinfold/config.toml")).unwrap(), original);
    }
}

#[test]
fn editors_at_once_lose_nothing() {
    let scene = &Scene::with_user("mcp_servers = { old = { command = 'a' } }");
    std::thread::scope(|scope| {
        for name in ["a", "b", "c", "d"] {
            scope.spawn(move || add(scene, name, "x").unwrap());
        }
    });
    assert_eq!(scene.load(&[]).mcp.servers.len(), 5);
}

#[cfg(unix)]
#[test]
fn a_linked_config_stays_linked() {
    let scene = Scene::new();
    scene.write("dotfiles/pinfold.toml", "");
    fs::create_dir(scene.path(".pinfold")).unwrap();
    std::os::unix::fs::symlink("../dotfiles/pinfold.toml", scene.path(".pinfold/config.toml"))
        .unwrap();
    add(&scene, "x", "y").unwrap();
    assert!(fs::read_to_string(scene.path("dotfiles/pinfold.toml")).unwrap().contains("servers.x"));
}
