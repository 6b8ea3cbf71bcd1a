//! The variables and files that a command is given.

use std::fs;
use std::path::Path;

use base64::prelude::{BASE64_STANDARD, Engine};
use pinfold_policy::{BuiltIn, Platform, Profile, Resolver};
use pinfold_proxy::{Credential, Settings};
use proptest::prelude::*;
use proptest::sample::select;
use tempfile::TempDir;

use crate::rig::*;
use crate::site::{PAGE, Site, certified, header};

const REAL: &str = "hunter2-hunter2";

/// The proxy of a user who has this `.npmrc`, and the copy that commands get.
fn with_npmrc(text: &str) -> (Rig, String) {
    let home = TempDir::new().unwrap();
    fs::write(home.path().join(".npmrc"), text).unwrap();
    let rig = Rig::of(settings_in(home.path(), "project"), |_| {});
    let variables = rig.variables(&[("NPM_TOKEN", "granted")]);
    (rig, fs::read_to_string(&variables["NPM_CONFIG_USERCONFIG"]).unwrap())
}

fn settings_in(home: &Path, workspace: &str) -> Settings {
    let workspace = home.join(workspace);
    fs::create_dir_all(&workspace).unwrap();
    let (platform, home) = (Platform::NATIVE, Some(home.to_owned()));
    let site = pinfold_policy::Site { platform, workspace, home, program: None, variables: vec![] };
    let network = managed(&["*.test", "127.0.0.1"], &[]);
    let profile = Profile { network, ..Profile::built_in(BuiltIn::Workspace) };
    let policy = Resolver::new(site.clone()).resolve_once(&profile).unwrap();
    Settings::for_policy(&policy, &site).unwrap()
}

#[test]
fn the_user_s_own_proxy_settings_are_replaced_in_every_spelling() {
    let rig = Rig::allowing(&[]);
    let own = [
        ("https_proxy", "http://corp.test"),
        ("NPM_CONFIG_PROXY", "corp.test"),
        ("No_Proxy", "corp.test"),
        ("GIT_CONFIG_PARAMETERS", "'a.b=c'"),
    ];
    let variables = rig.variables(&own);
    assert!(variables.values().all(|value| !value.contains("corp")), "{variables:?}");
    assert_eq!(variables["HTTPS_PROXY"], format!("http://{}", rig.address));
    assert_eq!(variables["NO_PROXY"], "localhost,.localhost,127.0.0.1,0.0.0.0,::1");
    let for_git = format!("'a.b=c' 'http.proxy=http://{}'", rig.address);
    assert_eq!(variables["GIT_CONFIG_PARAMETERS"], for_git);
    // With no credential, TLS is the command's own affair.
    assert!(!variables.contains_key("SSL_CERT_FILE"));
}

#[test]
fn the_bundle_holds_certificates_and_no_key() {
    let (_, authority) = certified(&["a.test"]);
    let own = fs::read_to_string(&authority).unwrap();
    let key = "-----BEGIN PRIVATE KEY-----\nAAAA\n-----END PRIVATE KEY-----\n";
    fs::write(&authority, format!("\u{feff}{key}{own}{key}-----BEGIN CERTIFICATE-----\n{key}"))
        .unwrap();
    let rig = Rig::with(&[], |settings| {
        settings.credentials = vec![Credential::new("TOKEN", "a.test", REAL).unwrap()];
        settings.authorities = vec![authority.path().to_owned(), "missing".into()];
    });
    let variables = rig.variables(&[("TOKEN", REAL)]);
    assert_eq!(variables, rig.variables(&[("TOKEN", REAL)]));
    assert!(variables.values().all(|value| !value.contains(REAL)));
    let bundle = fs::read_to_string(&variables["GIT_SSL_CAINFO"]).unwrap();
    assert!(bundle.contains(&own) && !bundle.contains("PRIVATE") && !bundle.contains("\nAAAA\n"));
}

#[test]
fn the_npmrc_copy_keeps_registries_however_the_file_was_saved() {
    let clean = format!(
        "@corp:registry=https://me:{REAL}@npm.test/@corp/\nsave-exact=true\n; old={REAL}\n\
         //a.test/:_authToken=${{NPM_TOKEN}}\nhttps-proxy=http://corp.test\n_authToken={REAL}\n\
         //b.test/:_authToken=${{WITHHELD}}\n"
    );
    let wanted = "@corp:registry=https://npm.test/@corp/\nsave-exact=true\n\
                  //a.test/:_authToken=${NPM_TOKEN}\n";
    let untidy =
        format!("\u{feff}{}", clean.replace('\n', " \r\n\r\n").replace("=true", " = \"true\""));
    assert_eq!([with_npmrc(&clean).1, with_npmrc(&untidy).1], [wanted; 2]);
}

#[test]
fn a_registry_s_token_serves_to_install_and_not_to_publish() {
    let site = Site::plain();
    let encoded = |text: &str| BASE64_STANDARD.encode(text);
    let login = encoded(&format!("me:{REAL}"));
    let forms =
        [("_authToken", REAL.to_owned()), ("_auth", login.clone()), ("_password", encoded(REAL))];
    for (key, value) in forms {
        let (rig, copy) = with_npmrc(&format!("//localhost:{}/npm/:{key}=\"{value}\"", site.port));
        let shown = copy.trim_end().split_once('=').unwrap().1;
        let (sent, wanted) = match key {
            "_authToken" => (format!("Bearer {shown}"), format!("Bearer {REAL}")),
            "_auth" => (format!("Basic {shown}"), format!("Basic {login}")),
            _ => {
                let password = String::from_utf8(BASE64_STANDARD.decode(shown).unwrap()).unwrap();
                (format!("Basic {}", encoded(&format!("me:{password}"))), format!("Basic {login}"))
            }
        };
        assert_ne!(sent, wanted);
        let audit = "/npm/-/npm/v1/security/advisories/bulk";
        let cases = [
            ("GET", "/npm/a", &wanted),
            ("POST", audit, &wanted),
            ("PUT", "/npm/a", &sent),
            ("POST", "/npm/-/npm/v1/tokens", &sent),
            ("GET", "/npm/@corp%2fa", &wanted),
            ("GET", "/projects/7/@corp/a/-/@corp/a-1.0.0.tgz", &wanted),
            ("GET", "/projects/7/repository/archive.tgz", &sent),
            ("GET", "/projects/7/variables", &sent),
            ("GET", "/npm-admin/a", &sent),
            ("GET", "/npm/../projects", &sent),
            ("GET", "/npm/%2E%2e/projects", &sent),
        ];
        for (method, path, wanted) in cases {
            let url = format!("http://localhost:{}{path}", site.port);
            let headers = format!("Authorization: {sent}\r\nAccept: {sent}\r\n");
            assert_eq!(rig.send(&format!("{method} {url} HTTP/1.1\r\n{headers}\r\n")), PAGE);
            let seen = site.seen().pop().unwrap();
            assert_eq!(header(&seen, "authorization"), Some(&**wanted), "{method} {path}");
            assert_eq!(header(&seen, "accept"), Some(&*sent));
        }
    }
}

#[test]
fn a_token_for_a_registry_that_stays_closed_costs_no_authority() {
    for (registry, has_bundle) in [("npm.test", true), ("npm.example", false)] {
        let home = TempDir::new().unwrap();
        let text = format!("//{registry}/:_authToken={REAL}\ncafile=~/ca.pem");
        fs::write(home.path().join(".npmrc"), text).unwrap();
        let settings = settings_in(home.path(), "project");
        assert_eq!(settings.authorities, [home.path().join("ca.pem")]);
        let rig = Rig::of(settings, Settings::drop_tokens_of_closed_registries);
        let variables = rig.variables(&[]);
        assert_eq!(variables.contains_key("SSL_CERT_FILE"), has_bundle);
        assert!(!fs::read_to_string(&variables["NPM_CONFIG_USERCONFIG"]).unwrap().contains(REAL));
    }
}

#[test]
#[cfg(unix)]
fn an_npmrc_that_a_command_could_have_linked_to_another_store_is_not_copied() {
    let home = TempDir::new().unwrap();
    fs::write(home.path().join(".pypirc"), format!("pw={REAL}\n")).unwrap();
    std::os::unix::fs::symlink(".pypirc", home.path().join(".npmrc")).unwrap();
    let rig = Rig::of(settings_in(home.path(), "."), |_| {});
    assert!(!rig.variables(&[]).contains_key("NPM_CONFIG_USERCONFIG"));
}

#[test]
fn no_npmrc_shows_a_secret_in_its_copy() {
    let keys =
        select(&["_authToken", "_AUTHTOKEN", "_auth", "_password", "key", "otp", "npmToken"][..]);
    let registries =
        select(&["", "//a.test/:", "//a.test:8/b/:", "//:", "//[/:", "@s:", "#", "; "][..]);
    let values = select(&["$", "\"$\"", "'$", "$ # note", "${X}$", "${X:-$}", "$=", "é$"][..]);
    let line = (registries, keys, "[ \t]{0,2}", values, "\n|\r\n|\r");
    let line = line.prop_map(|(registry, key, gap, value, end)| {
        let value = value.replace('$', REAL).replace(&format!("{REAL}{{"), "${");
        format!("{gap}{registry}{key}{gap}={gap}{value}{end}")
    });
    proptest!(pinfold_testkit::seeded(24), |(lines in prop::collection::vec(line, 1..30))| {
        let (_, copy) = with_npmrc(&lines.concat());
        prop_assert!(!copy.contains("hunter2"), "{copy}");
    });
}

#[test]
#[cfg(unix)]
fn git_s_ssh_is_the_user_s_own_and_odd_paths_stay_text() {
    use std::os::unix::fs::symlink;
    use std::process::Command;

    use pinfold_testkit::Finish;

    let folder = TempDir::new().unwrap();
    let odd = folder.path().join("it's \"$(touch made)\" 100%h");
    symlink("/bin/echo", &odd).unwrap();
    let rig = Rig::with(&[], |settings| settings.program = Some(odd.clone()));
    let run = |script: &str| {
        let mut shell = Command::new("/bin/sh");
        shell.args(["-c", script]).current_dir(&folder).finish().succeeded().out
    };
    let command = |own| rig.variables(&[own])["GIT_SSH_COMMAND"].clone();

    let words = run(&command(("GIT_SSH_COMMAND", "printf '%s\\n' -i key")));
    let words: Vec<_> = words.lines().collect();
    assert_eq!(words[..3], ["-i", "key", "-o"]);
    // As ssh expands and runs it.
    let relay = words[3].strip_prefix("ProxyCommand=").unwrap().replace("%%", "\0");
    let relay = relay.replace("%h", "a.test").replace("%p", "22").replace('\0', "%");
    assert_eq!(run(&relay), "--pinfold-connect a.test 22\n");
    assert!(run(&command(("GIT_SSH", odd.to_str().unwrap()))).starts_with("-o ProxyCommand="));
    assert_eq!(command(("GIT_SSH_COMMAND", "plink -batch")), "plink -batch");
    assert!(!folder.path().join("made").exists());
}
