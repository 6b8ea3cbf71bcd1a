//! Who gets in.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use pinfold_testkit::eventually;
use pinfold_testkit::model::Model;

use super::{App, Scene, awaited, is_done, world};

const OPEN: &str = r#"{"call":"open"}"#;

#[test]
fn the_token_works_once_and_nothing_works_without_it() {
    let Scene { app, .. } = &mut Scene::new([], &[]);
    for secret in ["", "0", &app.token[1..], &format!("{}0", app.token)] {
        assert_eq!(app.ask(&app.request("/session", secret, "")).status, 401);
        assert_eq!(app.ask(&app.request("/call", secret, OPEN)).status, 401);
    }
    assert_eq!(app.ask(&app.request("/call", &app.token, OPEN)).status, 401);
    app.sign_in();
    assert_eq!(app.ask(&app.request("/session", &app.token, "")).status, 401);
    assert_eq!(app.ask(&app.request("/session", &app.session, "")).status, 401);
    assert_eq!(app.try_call(OPEN).status, 200);
}

#[test]
fn another_origin_or_host_is_refused_even_with_the_secret() {
    let Scene { app, .. } = &mut Scene::new([], &[]);
    let (host, own) = (app.host.clone(), format!("Origin: http://{}\r\n", app.host));
    let assert_refused = |app: &App, request: String| {
        let others =
            ["null", "http://127.0.0.1:1", "http://example.test", &format!("https://{host}")];
        for origin in others.map(|it| format!("Origin: {it}\r\n")).iter().chain([&String::new()]) {
            assert_eq!(app.ask(&request.replace(&own, origin)).status, 403, "{origin}");
        }
        for name in [host.replace("127.0.0.1", "rebound.test"), "127.0.0.1".to_owned()] {
            assert_eq!(app.ask(&request.replace(&host, &name)).status, 403, "{name}");
        }
    };
    assert_refused(app, app.request("/session", &app.token, ""));
    app.sign_in();
    assert_refused(app, app.request("/call", &app.session, OPEN));

    let get =
        |host| app.ask(&format!("GET / HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n"));
    assert_eq!(get("rebound.test").status, 403);
    assert!(get(&host).head.contains("content-security-policy: default-src 'none';"));
}

#[test]
fn a_sandboxed_command_cannot_get_the_token() {
    for backend in ["namespaces", "landlock"] {
        let (mut world, model) = (world(), Model::start([]));
        // It stands in for a browser that has started, and has not read the link yet.
        world.write("browser", "#!/bin/sh\necho \"$$ $1\" >~/opened; read -r _ <~/hold\n");
        let browser = world.home.join("browser");
        fs::set_permissions(&browser, fs::Permissions::from_mode(0o755)).unwrap();
        world.host("mkfifo ~/hold; touch ~/opened");
        world.env.insert("BROWSER".into(), browser.to_str().unwrap().into());
        let mut app = App::start(&world, &model, &["--backend", backend, "-a", "never"]);
        assert!(eventually(|| !world.host("cat ~/opened").is_empty()));
        let opened = world.host("cat ~/opened");
        let (launcher, note) = opened.trim().split_once(' ').unwrap();
        assert!(fs::read_to_string(note).unwrap().contains(&app.link));

        let look = format!(
            "env; cat {note} /proc/{{{launcher},{}}}/{{cmdline,environ}} | tr '\\0' ' '; \
             grep -r token= ~; echo looked",
            app.child.id()
        );
        let seen = world.inside(&["--backend", backend], &look).out;
        let outside =
            world.host(&format!("cat /proc/{launcher}/{{cmdline,environ}}; echo >~/hold"));
        assert!(seen.ends_with("looked\n") && !seen.contains(&app.token), "{seen}");
        assert!(!outside.contains(&app.token));

        app.sign_in();
        assert!(!fs::exists(note).unwrap());
        let connect = format!("(: </dev/tcp/{}) && echo connected", app.host.replace(':', "/"));
        model.restart([awaited(&format!("{look}; {connect}"))]);
        app.view_when(&app.begin("go"), is_done);
        let told = model.results().concat();
        assert!(told.contains("looked") && !told.contains("connected"), "{told}");
        assert!(!told.contains(&app.session) && !told.contains(&app.token), "{told}");
    }
}
