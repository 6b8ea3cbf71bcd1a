use crate::{Scene, assert_mentions};

#[test]
fn a_mistake_in_a_file_is_named_with_its_line() {
    let cases: &[(&str, &[&str])] = &[
        (
            "[sandbox_workspace_write]\nexclude_slash_temp = true",
            &[":2:", "is `exclude_slash_tmp`"],
        ),
        ("\n\nSandbox_Mode = 'read-only'", &[":3:", "is `sandbox_mode`"]),
        ("[profiles.unused]\nmodle = 'x'", &[":2:", "`profiles.unused.modle`", "is `model`"]),
        ("sandbox_mode = 'readonly'", &[":1:", "`readonly` is not one of read-only"]),
        ("model =\u{a0}'a'", &[":1:", "holds `\\u{a0}`", "plain space"]),
        ("\nmodel = “a”", &[":2:", "holds `“`"]),
        ("model = 'a'\nmodel = 'b'", &[":2:", "not valid TOML", "duplicate"]),
        (
            "[sandbox_workspace_write]\nnetwork_access = 'yes'",
            &["expected true or false, found text"],
        ),
        ("[shell_environment_policy]\nexclude = [\n'A',\ntrue]", &[":4:", "expected text"]),
        ("[permissions.p.filesystem]\n'src' = 'read'", &[":2:", "absolute", ":workspace_roots"]),
        ("[permissions.p.filesystem]\n'/a/*.c' = 'write'", &["can only deny"]),
        ("[permissions.p.filesystem]\n':home' = 'deny'", &["`:home` is not one of :root"]),
        ("[permissions.p.filesystem.':workspace_roots']\n'../a' = 'read'", &["without `..`"]),
        ("[permissions.p.network.domains]\nexample.com = 'allow'", &["in quotes"]),
        ("[permissions.':workspace']", &["built in"]),
        ("\ndefault_permissions = 'workspace'", &[":2:", "no permission profile", "`:workspace`"]),
        (
            "default_permissions = 'a'\npermissions.a.extends = 'b'\npermissions.b.extends = 'a'",
            &[":3:", "circle: `a` -> `b` -> `a`"],
        ),
        (
            "default_permissions = 'a'\npermissions.a.extends = ':danger-full-access'",
            &["no sandbox"],
        ),
        ("[model_providers.p]\nbase_url = 'localhost:80/v1'", &[":2:", "expected a URL"]),
    ];
    for (text, parts) in cases {
        let message = Scene::with_user(text).error(&[]);
        assert_mentions(&message, parts);
        assert_mentions(&message, &["config.toml:"]);
    }
}

#[test]
fn a_codex_key_that_restricts_is_not_ignored() {
    for text in [
        "permissions.p.network.mode = 'limited'",
        "permissions.p.network.mitm.hooks = {}",
        "features.network_proxy = true",
        "features.network_proxy.domains = {}",
        "features.shell_tool = false",
        "hooks.PreToolUse = []",
        "approval_policy.granular.rules = false",
    ] {
        assert_mentions(&Scene::with_user(text).error(&[]), &["would loosen the policy"]);
    }
    let off = Scene::with_user("features.network_proxy.enabled = false");
    assert_eq!(off.load(&[]).warnings.len(), 1);
}

#[test]
fn a_mistake_in_a_flag_names_the_flag() {
    let cases: &[(&[&str], &str)] = &[
        (&["-s", "read-only", "-P", ":workspace"], "--sandbox and --permission-profile"),
        (&["-s", "write"], "--sandbox: `write` is not one of"),
        (&["-a", "always"], "--ask-for-approval: `always`"),
        (&["-p", "x"], "--profile: there is no config profile `x`"),
        (&["-C", "missing"], "cannot work in"),
        (&["-c", "model"], "-c: `model` is not KEY=VALUE"),
        (&["-c", "modl=x"], "-c: unknown key `modl`; the nearest known key is `model`"),
        (&["--write", ""], "--write: the value is empty"),
        (&["--allow-host", "https://a.test/"], "leave out the scheme"),
        (&["--allow-host", "a.test:0"], "`0` is not a port"),
        (&["--allow-host", "localhost"], "name the port to forward"),
        (&["--allow-host", "*.10.0.0.1"], "is not a host"),
        (&["--allow-host", "a.*.test"], "is not a host"),
        (&["--publish", "65536"], "--publish: `65536` is not a port"),
        (&["--credential", "TOKEN"], "NAME=HOST[:PORT]"),
        (&["--credential", "TOKEN=*"], "the one HOST[:PORT]"),
        (&["--env", "=x"], "--env: expected a variable's name"),
        (&["--timeout", "0"], "--timeout: `0` is not a time"),
        (&["--timeout", "18446744073709551615"], "up to 365 days"),
        (&["--memory", "512"], "at least 1M"),
        (&["--max-processes", "0"], "from 1 to"),
    ];
    for (args, part) in cases {
        assert_mentions(&Scene::new().error(args), &[part]);
    }
}

#[test]
fn a_file_in_another_encoding_is_called_that() {
    assert_mentions(&Scene::with_user(b"\xff\xfem\0").error(&[]), &["save the file as UTF-8"]);
}

#[test]
fn a_key_in_the_wrong_place_is_not_repeated() {
    let message = Scene::with_user("model_providers.p.env_key = 'sk-canary'").error(&[]);
    assert!(message.contains("variable's name") && !message.contains("canary"), "{message}");
}

#[test]
fn a_message_keeps_its_subject_and_cause_around_a_huge_quote() {
    let message = |length| format!("first\ncannot use {}: too long\nlast", "é".repeat(length));
    assert_eq!(pinfold_config::abridged(message(4096)), message(4096));
    let short = pinfold_config::abridged(message(100_000));
    assert!(short.len() < 1000 && short.contains("é...é"), "{short}");
    assert!(short.starts_with("first\ncannot use é") && short.ends_with("é: too long\nlast"));
}
