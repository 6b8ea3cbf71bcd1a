mod evaluator;
mod oracle;

use pinfold_policy::{Access, BuiltIn, Found, Glob, Identity, Kind, Origin, Rule};

use self::evaluator::Seatbelt;
use super::*;
use crate::{Host, Options};

const PRIVATE: &str = "/private/var/tmp/pinfold-1";
const INSTANCE: Instance = Instance { tag: "tag", private_folder: PRIVATE, proxy_port: Some(3128) };

fn path(text: &str) -> PathUri {
    PathUri::from_spelling(Convention::Posix, text).unwrap()
}

fn policy_of(rules: impl IntoIterator<Item = (PathUri, Access)>) -> Policy {
    let found = Found::Present { kind: Kind::Folder, identity: Identity::default() };
    let rule =
        |(at, access)| (at, Rule { access, origin: Origin::Workspace, found: found.clone() });
    Policy::from_rules(path("/w"), Access::Read, rules.into_iter().map(rule))
}

/// A writable `/w`, and whatever `ask` adds to the default profile.
fn asking(ask: impl FnOnce(&mut pinfold_policy::Profile)) -> Policy {
    let mut profile = pinfold_policy::Profile::built_in(BuiltIn::Workspace);
    ask(&mut profile);
    let sockets = profile.grants.unix_sockets.iter().map(|socket| path(socket)).collect();
    policy_of([(path("/w"), Access::Write)]).with_settings(&profile).with_unix_sockets(sockets)
}

fn seatbelt(policy: &Policy) -> Seatbelt {
    let host = MacosHost { terminal: Some(path("/dev/ttys004")), ..MacosHost::typical() };
    Seatbelt::new(&plan(policy, &host).unwrap().arguments(&INSTANCE).unwrap())
}

#[track_caller]
fn refuses(policy: &Policy, host: MacosHost, wanted: &str) {
    let refusal = plan(policy, &host).unwrap_err().to_string();
    assert!(refusal.contains(wanted), "{refusal}");
}

#[test]
fn no_name_reaches_the_profiles_text() {
    let text = |name: &str| {
        let policy = policy_of([(path(&format!("/w/{name}")), Access::Deny)]);
        plan(&policy, &MacosHost::typical()).unwrap().profile.text().to_owned()
    };
    assert_eq!(text("\"))\n(allow default) ; \\"), text("plain"));
}

#[test]
fn nothing_outside_can_be_made_to_act_or_be_watched() {
    for network in [Network::Off, Network::Open] {
        let seatbelt = seatbelt(&asking(|profile| profile.network = network));
        for (operation, fact, allowed) in [
            ("lsopen", ("", ""), false),
            ("appleevent-send", ("", ""), false),
            ("job-creation", ("", ""), false),
            ("user-preference-write", ("", ""), false),
            ("user-preference-read", ("", ""), true),
            ("mach-lookup", ("global-name", "com.apple.pasteboard.1"), false),
            ("mach-lookup", ("global-name", "com.apple.coreservices.launchservicesd"), false),
            ("mach-lookup", ("global-name", "com.apple.securityd.xpc"), false),
            ("mach-lookup", ("global-name", "com.apple.nsurlsessiond"), false),
            ("sysctl-read", ("sysctl-name", "kern.procargs2"), false),
            ("sysctl-read", ("sysctl-name", "hw.ncpu"), true),
            ("process-info-pidinfo", ("target", "others"), false),
            ("signal", ("target", "others"), false),
            ("signal", ("target", "same-sandbox"), true),
            ("file-ioctl", ("ioctl-command", &0x8001_7472_u32.to_string()), false),
            ("file-read-data", ("path", "/dev/ttys001"), false),
            ("file-read-data", ("path", "/dev/rdisk0"), false),
            ("file-write-data", ("path", "/dev/ttys001"), false),
            ("file-write-data", ("path", "/dev/ttys004"), true),
            ("file-write-data", ("path", "/dev/fd/1"), true),
            ("file-write-unlink", ("path", PRIVATE), false),
        ] {
            assert_eq!(seatbelt.allows(operation, &[fact]), allowed, "{operation} {fact:?}");
        }
    }
}

#[test]
fn a_device_opens_to_a_rule_that_names_it() {
    let seatbelt =
        seatbelt(&policy_of([(path("/"), Access::Write), (path("/dev/cu.usb"), Access::Write)]));
    assert!(seatbelt.allows_on("file-write-data", "/dev/cu.usb"));
    assert!(!seatbelt.allows_on("file-write-data", "/dev/disk0"));
}

#[test]
fn a_hidden_folder_shows_its_name_and_nothing_in_it() {
    let seatbelt = seatbelt(&policy_of([(path("/h/.ssh"), Access::Deny)]));
    assert!(seatbelt.allows_on("file-read-metadata", "/h/.ssh"));
    assert!(!seatbelt.allows_on("file-read-metadata", "/h/.ssh/id"));
}

#[test]
fn files_and_folders_with_nothing_hidden_can_be_cloned() {
    let seatbelt = seatbelt(&policy_of([(path("/h/.ssh"), Access::Deny)]));
    let clones = |at, kind| seatbelt.allows("file-clone", &[("path", at), ("vnode-type", kind)]);
    assert!(clones("/h/cache", "DIRECTORY") && clones("/h/notes", "REGULAR-FILE"));
    assert!(!clones("/h", "DIRECTORY"));
}

#[test]
fn each_network_reaches_just_what_it_grants() {
    let reach = |policy: Policy| {
        let seatbelt = seatbelt(&policy);
        let tcp = |end, address| [("end", end), ("protocol", "tcp"), ("ip", address)];
        let connects = |to| seatbelt.allows("network-outbound", &tcp("remote", to));
        [
            connects("example.test:443"),
            connects("localhost:5432"),
            connects("localhost:3128"),
            seatbelt.allows("network-bind", &tcp("local", "localhost:8080")),
            seatbelt.allows(
                "network-outbound",
                &[("end", "remote"), ("path", "/private/var/run/mDNSResponder")],
            ),
            seatbelt.allows("mach-lookup", &[("global-name", "com.apple.trustd.agent")]),
        ]
        .map(u8::from)
    };
    let managed = Network::Managed { allow: vec!["example.test".into()], deny: Vec::new() };
    assert_eq!(reach(asking(|_| {})), [0; 6]);
    assert_eq!(reach(asking(|profile| profile.network = Network::Open)), [1; 6]);
    assert_eq!(reach(asking(|profile| profile.network = managed)), [0, 0, 1, 0, 0, 0]);
    let forwarding = |deny: &[&str]| {
        let deny = deny.iter().map(|rule| rule.to_string()).collect();
        let network = Network::Managed { allow: vec!["127.0.0.1:5432".into()], deny };
        reach(asking(|profile| profile.network = network))
    };
    assert_eq!(forwarding(&[]), [0, 1, 1, 0, 0, 0]);
    assert_eq!(forwarding(&["localhost"]), [0, 0, 1, 0, 0, 0]);
    assert_eq!(reach(asking(|profile| profile.grants.local_binding = true)), [0, 1, 1, 1, 0, 0]);
    assert_eq!(
        reach(asking(|profile| profile.grants.published_ports = vec![8080])),
        [0, 0, 0, 1, 0, 0]
    );
}

#[test]
fn a_port_opens_to_tcp_alone() {
    let seatbelt = seatbelt(&asking(|profile| {
        profile.network = Network::Managed { allow: vec!["localhost:53".into()], deny: Vec::new() };
        profile.grants.published_ports = vec![8080];
    }));
    for to in ["localhost:53", "localhost:3128", "localhost:8080"] {
        let sends = |protocol| {
            seatbelt.allows(
                "network-outbound",
                &[("end", "remote"), ("protocol", protocol), ("ip", to)],
            )
        };
        assert!(sends("tcp") && !sends("udp"), "{to}");
    }
}

#[test]
fn the_gpu_grant_opens_metal_and_not_the_screen() {
    for gpu in [false, true] {
        let seatbelt = seatbelt(&asking(|profile| profile.grants.gpu = gpu));
        for (operation, fact, allowed) in [
            ("iokit-open", ("iokit-user-client-class", "AGXDeviceUserClient"), gpu),
            ("iokit-open", ("iokit-connection", "IOAccelerator"), gpu),
            ("mach-lookup", ("xpc-service-name", "com.apple.MTLCompilerService"), gpu),
            ("iokit-open", ("iokit-user-client-class", "IOSurfaceRootUserClient"), false),
            ("iokit-open", ("iokit-user-client-class", "IOHIDParamUserClient"), false),
            ("mach-lookup", ("xpc-service-name", "com.apple.other"), false),
            ("mach-lookup", ("global-name", "com.apple.windowserver.active"), false),
        ] {
            assert_eq!(seatbelt.allows(operation, &[fact]), allowed, "{gpu} {fact:?}");
        }
    }
}

#[test]
fn the_cache_of_the_systems_tools_is_written_only_in_the_private_folder() {
    let folders = ["/private/var/folders/ab/c_d/T", "/private/tmp"];
    let seatbelt = seatbelt(&policy_of(folders.map(|folder| (path(folder), Access::Write))));
    for operation in ["file-write-data", "file-write-create", "file-write-unlink", "file-link"] {
        for folder in folders {
            let allows = |name| seatbelt.allows_on(operation, &format!("{folder}/{name}"));
            assert_eq!(
                ["xcrun_db", "XCRUN_DB", "other", "a/xcrun_db"].map(allows),
                [false, false, true, true],
                "{operation} in {folder}"
            );
        }
        assert!(seatbelt.allows_on(operation, &format!("{PRIVATE}/xcrun_db")));
    }
}

#[test]
fn only_granted_and_private_sockets_are_open_and_no_other_can_be_moved() {
    let connects = |seatbelt: &Seatbelt, to: &str| {
        seatbelt.allows("network-outbound", &[("end", "remote"), ("path", to)])
    };
    let (own, nested) = (format!("{PRIVATE}/own"), format!("{PRIVATE}/moved/host"));
    let writing = seatbelt(&asking(|profile| {
        profile.network = Network::Open;
        profile.grants.unix_sockets.push("/w/granted".into());
    }));
    for (socket, open) in [("/w/granted", true), (&own, true), ("/w/host", false), (&nested, false)]
    {
        assert_eq!(connects(&writing, socket), open, "{socket}");
        for operation in ["file-write-unlink", "file-link"] {
            assert_eq!(
                writing.allows(operation, &[("path", socket), ("vnode-type", "SOCKET")]),
                open
            );
        }
    }
    assert!(connects(&seatbelt(&policy_of([])), &nested));
}

#[test]
fn a_host_that_cannot_enforce_is_refused() {
    let (policy, typical) = (asking(|_| {}), MacosHost::typical);
    refuses(&policy, MacosHost { is_sandboxed: true, ..typical() }, "cannot nest");
    refuses(&policy, MacosHost { darwin: 20, ..typical() }, "macOS 12");
    refuses(&policy, MacosHost { has_sandbox_exec: false, ..typical() }, "sandbox-exec is missing");
    let foreign = PathUri::from_spelling(Convention::Windows, r"C:\w").unwrap();
    refuses(&Policy::from_rules(foreign, Access::Read, []), typical(), "not a macOS path");

    let options = Options { backend: Some(Backend::Landlock), ..Options::default() };
    let refusal = crate::plan(&policy, &Host::Macos(typical()), &options).unwrap_err();
    assert!(refusal.condition.contains("is for Linux"), "{refusal}");
}

#[test]
fn what_seatbelt_cannot_express_is_refused() {
    let refuses = |policy: Policy, wanted| refuses(&policy, MacosHost::typical(), wanted);
    refuses(
        asking(|profile| {
            profile.grants.credentials = [("A".into(), "localhost:80".into())].into();
            profile.grants.local_binding = true;
        }),
        "--credential for a loopback port",
    );
    refuses(asking(|profile| profile.limits.memory_bytes = Some(1 << 30)), "--memory");
    refuses(asking(|profile| profile.limits.max_processes = Some(9)), "--max-processes");

    refuses(policy_of([("file:///w/%FF".parse().unwrap(), Access::Deny)]), "not UTF-8");
    refuses(policy_of((0..9000).map(|n| (path(&format!("/w/{n}")), Access::Deny))), "512 KiB");
    let denying = |pattern: &str| {
        let glob = Glob {
            base: path("/w"),
            pattern: pattern.into(),
            ignore_case: true,
            origin: Origin::Dotenv,
        };
        policy_of([(path("/w/a/b/open"), Access::Write)]).with_globs(vec![glob]).unwrap()
    };
    refuses(denying("[éa]"), "only ASCII");
    refuses(denying("{a/b,c}"), "reopened /w/a/b/open");
}

#[test]
fn a_managed_network_does_not_launch_without_its_proxy() {
    let managed = Network::Managed { allow: Vec::new(), deny: Vec::new() };
    let plan = plan(&asking(|profile| profile.network = managed), &MacosHost::typical()).unwrap();
    let refusal = plan.arguments(&Instance { proxy_port: None, ..INSTANCE }).unwrap_err();
    assert!(refusal.condition.contains("no proxy"), "{refusal}");
}

#[test]
fn go_gets_a_file_of_certificates_that_no_command_can_change() {
    let added = |access, variables: &[(&str, &str)]| {
        let host = MacosHost {
            certificates: vec![path("/brew/a"), path("/etc/b")],
            ..MacosHost::typical()
        };
        let plan = plan(&policy_of([(path("/brew"), access)]), &host).unwrap();
        let variables: Vec<_> =
            variables.iter().map(|(name, it)| (name.into(), it.into())).collect();
        let added = plan.certificate_variables(&variables).into_iter();
        added.map(|(name, it)| format!("{}={}", name.display(), it.display())).collect::<Vec<_>>()
    };
    let setting = "GODEBUG=x509sslcertoverrideplatform=1";
    assert_eq!(added(Access::Read, &[]), ["SSL_CERT_FILE=/brew/a", setting]);
    for access in [Access::Deny, Access::Write] {
        assert_eq!(added(access, &[]), ["SSL_CERT_FILE=/etc/b", setting]);
    }
    for own in ["SSL_CERT_FILE", "SSL_CERT_DIR"] {
        assert_eq!(
            added(Access::Read, &[(own, "/own"), ("GODEBUG", "a=1")]),
            [format!("{setting},a=1")]
        );
    }
}
