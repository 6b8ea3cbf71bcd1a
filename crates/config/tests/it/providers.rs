use std::time::Duration;

use pinfold_config::{ModelSettings, Provider, Secret, Vendor, WireApi};

use crate::{Scene, assert_mentions};

fn choose(config: &str, args: &[&str], set: &[(&str, &str)]) -> Result<(Provider, String), String> {
    let variable =
        |name: &str| set.iter().find(|(other, _)| *other == name).map(|(_, v)| v.to_string());
    Scene::with_user(config)
        .load(args)
        .model
        .provider_with(variable)
        .map_err(|error| error.to_string())
}

#[test]
fn the_provider_whose_key_is_set_is_taken() {
    let (provider, _) =
        choose("", &[], &[("OPENAI_API_KEY", "one\r\n"), ("CODEX_API_KEY", "")]).unwrap();
    assert_eq!((provider.id.as_str(), provider.api_key), ("openai", Some(Secret::new("one"))));
    assert!(provider.chosen_by_key && provider.vendor == Vendor::OpenAi);

    let both = [("OPENAI_API_KEY", "one"), ("CODEX_API_KEY", "canary")];
    let (provider, model) = choose("model = 'a'", &["-m", "b"], &both).unwrap();
    assert!(!format!("{provider:?}").contains("canary"));
    assert_eq!((provider.api_key, model.as_str()), (Some(Secret::new("canary")), "b"));
}

#[test]
fn what_is_missing_is_named() {
    let custom = "model_provider = 'p'\n[model_providers.p]\n";
    let with_url = format!("{custom}base_url = 'http://a.test/v1'\n");
    let with_key = format!("{with_url}env_key = 'P_LOGIN'\nenv_key_instructions = 'Ask Ops.'");
    let cases: [(&str, &[&str]); 6] = [
        ("", &["OPENAI_API_KEY", "--oss", "model_provider=llamacpp"]),
        ("model_provider = 'openai'", &["OpenAI needs a key", "OPENAI_API_KEY"]),
        ("model_provider = 'olama'", &["config.toml:1:", "no model provider `olama`", "`ollama`"]),
        (custom, &["`model_providers.p.base_url`"]),
        (&with_url, &["-m"]),
        (&with_key, &["P_LOGIN", "Ask Ops."]),
    ];
    for (config, parts) in cases {
        assert_mentions(&choose(config, &[], &[]).unwrap_err(), parts);
    }
    let broken = choose("", &[], &[("OPENAI_API_KEY", "canary\nHost: a")]).unwrap_err();
    assert!(broken.starts_with("OPENAI_API_KEY: ") && !broken.contains("canary"), "{broken}");
}

#[test]
fn local_servers_get_no_key() {
    let key = [("OPENAI_API_KEY", "one")];
    let (provider, _) = choose("model_provider = 'openai'", &["--oss"], &key).unwrap();
    assert_eq!((provider.id.as_str(), provider.api_key), ("ollama", None));
    let moved =
        "oss_provider = 'llamacpp'\nmodel_providers.llamacpp.base_url = 'http://[::1]:9/v1/'";
    assert_eq!(choose(moved, &["--oss"], &key).unwrap().0.base_url, "http://[::1]:9/v1");
}

#[test]
fn a_stand_in_for_openai_is_a_custom_endpoint() {
    let (provider, _) = choose("openai_base_url = 'http://a.test/v1'", &[], &[]).unwrap();
    assert_eq!((provider.api_key, provider.vendor), (None, Vendor::Other));
    let set = [("OPENAI_API_KEY", "one"), ("OPENAI_BASE_URL", "http://b.test/v1")];
    assert_eq!(choose("", &[], &set).unwrap().0.base_url, "http://b.test/v1");
}

#[test]
fn a_custom_provider_takes_every_key() {
    let config = r#"
        model = "m"
        model_provider = "p"
        model_context_window = 9000
        model_max_output_tokens = 500
        [model_providers.p]
        name = "Mine"
        base_url = "https://a.test/v1"
        wire_api = "chat"
        env_key = "P_LOGIN"
        http_headers = { X-Team = "t" }
        env_http_headers = { X-Org = "P_ORG", X-Unset = "P_UNSET" }
        query_params = { api-version = "1" }
        supports_web_search = true
        request_max_retries = 0
        stream_max_retries = 2
        stream_idle_timeout_ms = 1500
    "#;
    let expected = Provider {
        id: "p".into(),
        name: "Mine".into(),
        base_url: "https://a.test/v1".into(),
        wire_api: WireApi::Chat,
        api_key: Some(Secret::new("k")),
        key_variable: Some("P_LOGIN".into()),
        chosen_by_key: false,
        headers: vec![("x-org".into(), Secret::new("o")), ("x-team".into(), Secret::new("t"))],
        query: vec![("api-version".into(), "1".into())],
        vendor: Vendor::Other,
        web_search: true,
        live_search: true,
        context_window: Some(9000),
        max_output_tokens: Some(500),
        request_max_retries: 0,
        stream_max_retries: 2,
        stream_idle_timeout: Duration::from_millis(1500),
    };
    assert_eq!(choose(config, &[], &[("P_LOGIN", "k"), ("P_ORG", "o")]).unwrap().0, expected);

    let withheld = Scene::with_user(config).load(&["--oss"]).profile.environment.provider_keys;
    let built_in = ["CODEX", "OPENAI", "ANTHROPIC", "OPENROUTER", "GEMINI"];
    assert_eq!(withheld[..5], built_in.map(|name| format!("{name}_API_KEY")));
    assert_eq!(withheld[5..], ["P_LOGIN", "P_ORG", "P_UNSET"]);
}

#[test]
fn each_hosted_provider_is_found_by_its_key() {
    for (variable, wire_api, vendor) in [
        ("ANTHROPIC_API_KEY", WireApi::Messages, Vendor::Anthropic),
        ("OPENROUTER_API_KEY", WireApi::Chat, Vendor::OpenRouter),
        ("GEMINI_API_KEY", WireApi::Chat, Vendor::Gemini),
    ] {
        let (provider, _) = choose("", &[], &[(variable, "k")]).unwrap();
        assert_eq!((provider.wire_api, provider.vendor), (wire_api, vendor));
        assert_eq!(provider.web_search, vendor != Vendor::Gemini);
    }
    for url in ["http://a.test", "http://a.test/v1/"] {
        let set = [("ANTHROPIC_API_KEY", "k"), ("ANTHROPIC_BASE_URL", url)];
        let (provider, _) = choose("", &[], &set).unwrap();
        assert_eq!((&*provider.base_url, provider.vendor), ("http://a.test/v1", Vendor::Other));
    }
    assert!(Scene::new().load(&[]).model.provider_with(|_| None).unwrap_err().is_no_provider());
}

#[test]
fn a_stored_key_yields_to_a_variable_and_does_not_follow_a_moved_address() {
    let scene = Scene::with_user("cli_auth_credentials_store = 'file'");
    let settings = scene.load(&[]);
    pinfold_config::login::store(settings.home.as_ref().unwrap(), "gemini", "stored").unwrap();
    let key = |model: &ModelSettings, set: Option<&str>| {
        let variables = |name: &str| set.filter(|_| name == "GEMINI_API_KEY").map(str::to_owned);
        model.provider_with(variables).unwrap().0.api_key
    };
    assert_eq!(key(&settings.model, None), Some(Secret::new("stored")));
    assert_eq!(key(&settings.model, Some("set")), Some(Secret::new("set")));
    let moved = scene.load(&["-c", "model_providers.gemini.base_url=http://a.test/v1"]);
    assert_eq!(key(&moved.model, None), None);
}

#[test]
fn web_search_has_each_of_its_spellings() {
    for (config, search, live) in [
        ("", false, true),
        ("web_search = 'live'", true, true),
        ("web_search = 'cached'", true, false),
        ("features.web_search_request = true", true, true),
        ("features.web_search_cached = true", true, false),
        ("tools.web_search = true", true, true),
        ("web_search = 'disabled'\nfeatures.web_search_request = true", false, true),
    ] {
        let settings = Scene::with_user(config).load(&["--oss"]);
        let (provider, _) = settings.model.provider_with(|_| None).unwrap();
        assert_eq!((settings.model.web_search, provider.live_search), (search, live), "{config}");
        assert_eq!(settings.warnings, [""; 0]);
    }
}
