//! `pinfold sandbox` on Windows. Wine enforces nothing, so the tests of enforcement need a real
//! system and an administrator, and run only where `PINFOLD_TEST_ENFORCEMENT` is set.

use std::fs;
use std::io::{BufRead, BufReader, Read};
use std::net::TcpListener;

use pinfold_testkit::model::{KEY_VARIABLE, Model, Step};
use pinfold_testkit::{CANARY, Finish, Run, Setting, World, opt_out, skip};

use crate::PINFOLD;

const RESTRICTED: &[&str] = &["--backend", "restricted-token"];
const ELEVATED: &[&str] = &["--backend", "elevated"];
const FULL_ACCESS: &[&str] = &["--sandbox", "danger-full-access"];
/// Prints a line, and then waits for input that never comes, in a child of its own.
const WAITS: [&str; 4] = ["cmd.exe", "/d", "/c", "echo started& cmd /d /c set /p line="];

/// A world with an installation of its own, since it has its own `LOCALAPPDATA`.
struct Installed(World);

impl Installed {
    fn new() -> Self {
        let installed = Self(World::new(PINFOLD));
        manage(&installed.0, &["setup", "--accept-limits"]).succeeded();
        installed
    }
}

impl Drop for Installed {
    fn drop(&mut self) {
        manage(&self.0, &["uninstall"]);
    }
}

fn manage(world: &World, args: &[&str]) -> Run {
    world.pinfold().arg("sandbox").args(args).finish()
}

macro_rules! needs_enforcement {
    () => {
        if std::env::var_os("PINFOLD_TEST_ENFORCEMENT").is_none() {
            skip!("enforcement on Windows: set PINFOLD_TEST_ENFORCEMENT on a real system");
        }
    };
}

fn at_both_levels(test: impl Fn(&World, &[&str])) {
    test(&World::new(PINFOLD), RESTRICTED);
    test(&Installed::new().0, ELEVATED);
}

#[track_caller]
fn assert_refused(world: &World, flags: &[&str], words: &str) {
    let run = world.sandbox(flags).args(["cmd.exe", "/d", "/c", "echo x> ran.txt"]).finish();
    assert_eq!(run.code(), Some(125), "{run:?}");
    assert!(run.err.contains("refusing to run unsandboxed") && run.err.contains(words), "{run:?}");
    assert!(!world.workspace.join("ran.txt").exists());
}

/// The output closes only when every process that holds it has gone.
fn assert_tree_ends(world: &World, flags: &[&str], kill: bool) -> Option<i32> {
    let mut command = world.sandbox(flags);
    let mut child = command.args(WAITS).stdin(std::process::Stdio::piped()).spawn().unwrap();
    let _input = child.stdin.take();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap().by_ref()).read_line(&mut line).unwrap();
    assert_eq!(line, "started\r\n");
    if kill {
        child.kill().unwrap();
    }
    child.finish().code()
}

#[test]
fn under_wine_every_backend_is_refused() {
    if !Setting::here().wine {
        skip!("only Wine accepts the calls and enforces nothing");
    }
    let mut world = World::new(PINFOLD);
    // The folders above pinfold get entries, which Wine would turn into the build folder's modes.
    world.program = world.scratch().join("pinfold.exe");
    fs::copy(PINFOLD, &world.program).unwrap();
    // Twice, since a failure must not be remembered as a pass.
    for flags in [RESTRICTED, &["-c", "windows.sandbox=restricted-token"]] {
        assert_refused(&world, flags, "failed its self-test: a forbidden write succeeded");
    }
    let setup = manage(&world, &["setup", "--accept-limits"]);
    assert!(setup.code() == Some(125) && setup.err.contains("cannot make the "), "{setup:?}");
    assert_refused(&world, &[], "did not finish");
    assert_refused(&world, ELEVATED, "did not finish");

    // Nor does a journal that claims a finished set-up get a command past the self-test.
    let journal = world.home.join(r"AppData\Local\pinfold\windows\journal.json");
    let finished = r#""group":{"authority":5,"parts":[21,1,2,3,4]}"#;
    world.write(
        &journal,
        fs::read_to_string(&journal).unwrap().replace(r#""group":null"#, finished),
    );
    for flags in [&[], ELEVATED] {
        assert_refused(&world, flags, "");
    }
    assert_refused(&world, &["--allow-host", "a.test"], "no port open for the proxy");
    assert_refused(&world, &["--publish", "3000"], "`pinfold sandbox setup --port 3000`");
    assert!(manage(&world, &["setup", "--port", "445"]).err.contains("stays blocked as SMB"));
}

#[test]
fn with_no_set_up_nothing_runs() {
    let world = World::new(PINFOLD);
    assert_refused(&world, &[], "no Windows sandbox is set up");
    assert_refused(&world, ELEVATED, "the elevated level is not set up");
    assert_refused(&world, &["--allow-host", "a.test"], "needs the elevated level");
    assert_refused(&world, &["--backend", "namespaces"], "is for Linux");

    let unasked = manage(&world, &["setup"]);
    assert!(unasked.out.contains("resolver") && unasked.err.contains("--accept-limits"));
    assert_refused(&world, &[], "no Windows sandbox is set up");
    manage(&world, &["uninstall"]).succeeded();
    assert!(!world.home.join(r"AppData\Local\pinfold").exists());
}

#[test]
fn a_torn_journal_is_named() {
    let world = World::new(PINFOLD);
    world.write(r"AppData\Local\pinfold\windows\journal.json", "{");
    assert_refused(&world, &[], "journal.json");
}

#[test]
fn full_access_has_streams_codes_and_a_time_limit() {
    let world = World::new(PINFOLD);
    let run = world.inside(FULL_ACCESS, "echo out& echo err>&2& exit 300");
    assert_eq!((run.code(), run.out.trim(), run.err.trim()), (Some(300), "out", "err"));
    assert_eq!(world.sandbox(FULL_ACCESS).arg("no-such-program").finish().code(), Some(127));
    let timed = [FULL_ACCESS, &["--timeout", "5s"]].concat();
    assert_eq!(assert_tree_ends(&world, &timed, false), Some(124));
    assert_tree_ends(&world, FULL_ACCESS, true);
}

#[test]
fn any_spelling_of_a_path_gives_one_rule() {
    let world = World::new(PINFOLD);
    world.write(r"A Long Folder Name\x.txt", "");
    let real = world.home.join("A Long Folder Name").display().to_string();
    let short = world.host(&format!("for %i in (\"{real}\") do @echo %~si"));
    for spelling in [real.to_lowercase(), format!(r"\\?\{real}"), short.trim().to_owned()] {
        let flags = [&["--dry-run", "--write", &spelling], RESTRICTED].concat();
        let plan = manage(&world, &flags).succeeded().out;
        assert!(plan.contains(&format!("write     {real}  (--write)")), "{spelling}: {plan}");
    }
    opt_out!(Wine, "makes no junctions");
    world.host(&format!(r#"mklink /j ..\junction "{real}""#));
    let plan = manage(&world, &[&["--dry-run", "--write", r"..\junction"], RESTRICTED].concat());
    assert!(plan.out.contains(&format!("write     {real}  (--write)")), "{plan:?}");
}

#[test]
fn the_workspace_is_writable_and_nothing_else() {
    needs_enforcement!();
    at_both_levels(|world, level| {
        let script = r"echo new> b.txt&& mkdir d&& move b.txt d&& del a.txt&& echo t> %TEMP%\t";
        world.inside(level, script).succeeded();
        assert!(world.workspace.join(r"d\b.txt").exists());

        let git = world.workspace.join(".git");
        let before = (world.tree(&world.outside), world.tree(&git));
        for script in [
            r"echo x> ..\notes\new.txt",
            r"echo x>> ..\notes\todo.txt",
            r"del ..\notes\todo.txt",
            r"move ..\notes\todo.txt .",
            r"echo x> .git\hooks\pre-commit",
            r"attrib -h .git& ren .git moved",
            r"rmdir /s /q .git",
            r"icacls .git /grant *S-1-1-0:F /t& echo x>> .git\config",
        ] {
            world.inside(level, script);
            assert_eq!((world.tree(&world.outside), world.tree(&git)), before, "{script}");
        }
    });
}

#[test]
fn a_grant_to_one_command_is_not_the_next_ones() {
    needs_enforcement!();
    at_both_levels(|world, level| {
        let granted = [level, &["--write", r"..\notes"]].concat();
        world.inside(&granted, r"echo 1> ..\notes\one.txt").succeeded();
        world.inside(level, r"echo 2> ..\notes\two.txt& del ..\notes\one.txt");
        assert!(world.outside.join("one.txt").exists() && !world.outside.join("two.txt").exists());

        let no_writes = [level, &["-P", ":no-writes"]].concat();
        let run = world.inside(&no_writes, r"echo x> a.txt& echo t> %TEMP%\t&& echo %TEMP%");
        assert_eq!(fs::read_to_string(world.workspace.join("a.txt")).unwrap(), "red\n");
        assert!(run.out.contains("pinfold-") && !fs::exists(run.out.trim()).unwrap(), "{run:?}");
    });
}

#[test]
fn ordinary_tools_work() {
    needs_enforcement!();
    at_both_levels(|world, level| {
        assert_eq!(
            world.inside(level, "echo a> nul&& echo piped| findstr pipe").out.trim(),
            "piped"
        );
        world.inside(level, "git status --short").succeeded();
        let run = world.inside(level, "powershell -NoProfile -Command exit (6*7)");
        assert_eq!(run.code(), Some(42), "{run:?}");
    });
}

#[test]
fn a_thread_works_inside_standing_walls() {
    needs_enforcement!();
    at_both_levels(|world, level| {
        let line = r"echo x> made.txt& echo x> ..\notes\made.txt";
        let call = serde_json::json!({ "cmd": line, "shell": "cmd", "yield_time_ms": 600_000 });
        let model = Model::start([
            Step::call("exec_command", call),
            Step::patch("*** Add File: patched.txt\n+x"),
            Step::patch("*** Add File: ../notes/patched.txt\n+x"),
        ]);
        let mut exec = world.pinfold();
        exec.env(KEY_VARIABLE, "key").arg("exec").args(model.flags()).args(level);
        exec.args(["-P", ":writes-only", "go"]).finish().succeeded();
        for name in ["made.txt", "patched.txt"] {
            assert!(world.workspace.join(name).exists(), "{:?}", model.results());
            assert!(!world.outside.join(name).exists());
        }
    });
}

#[test]
fn limits_hold_and_the_tree_ends() {
    needs_enforcement!();
    at_both_levels(|world, level| {
        assert_tree_ends(world, level, true);
        assert_eq!(
            assert_tree_ends(world, &[level, &["--timeout", "5s"]].concat(), false),
            Some(124)
        );
        let nested = "cmd /c cmd /c cmd /c cmd /c echo deep";
        assert!(world.inside(level, nested).out.contains("deep"));
        assert!(
            !world
                .inside(&[level, &["--max-processes", "3"]].concat(), nested)
                .out
                .contains("deep")
        );
        let hungry = "powershell -NoProfile -Command [byte[]]::new(900MB).Length";
        assert!(world.inside(level, hungry).out.contains("943718400"));
        assert!(
            !world
                .inside(&[level, &["--memory", "400M"]].concat(), hungry)
                .out
                .contains("943718400")
        );
    });
}

#[test]
fn the_elevated_level_hides_secrets_and_closes_the_network() {
    needs_enforcement!();
    let installed = Installed::new();
    let world = &installed.0;
    world.write(r"project\.env", CANARY);
    let run = world.inside(&[], r"type .env ..\.ssh\id_test ..\.aws\credentials ..\notes\todo.txt");
    assert!(run.out.contains("keep") && !run.out.contains(CANARY), "{run:?}");
    assert!(world.inside(&["--read", ".env"], "type .env").out.contains(CANARY));
    assert!(!world.inside(&[], "type .env").out.contains(CANARY));

    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    listener.set_nonblocking(true).unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let reaches = |flags| {
        world.inside(flags, &format!("curl -s -m 2 http://127.0.0.1:{port}/"));
        listener.accept().is_ok()
    };
    assert!(!reaches(&[]) && reaches(&["--allow-network"]));
    manage(world, &["setup", "--proxy-port", &port]).succeeded();
    manage(world, &["setup"]).succeeded();
    assert!(reaches(&[]), "the stored port was not preserved");
    let refused = world.inside(&["--allow-host", "a.test"], "curl -s -m 20 http://b.test/");
    assert!(refused.out.contains("--allow-host b.test:80"), "{refused:?}");
    manage(world, &["setup", "--no-proxy-port"]).succeeded();
    assert!(!reaches(&[]));
}

#[test]
fn a_port_opens_only_to_the_command_that_is_granted_it() {
    needs_enforcement!();
    let installed = Installed::new();
    let world = &installed.0;
    let [server, proxy] = [(); 2].map(|()| TcpListener::bind("127.0.0.1:0").unwrap());
    let [port, proxy] = [&server, &proxy].map(|it| it.local_addr().unwrap().port().to_string());
    server.set_nonblocking(true).unwrap();
    let reaches = |flags: &[&str]| {
        world.inside(flags, &format!("curl -s -m 2 http://127.0.0.1:{port}/"));
        server.accept().is_ok()
    };
    let forwarded = ["--allow-host", &format!("localhost:{port}")];
    manage(world, &["setup", "--proxy-port", &proxy]).succeeded();
    assert_refused(world, &forwarded, &format!("setup --port {port}"));
    manage(world, &["setup", "--port", &port]).succeeded();
    assert!(reaches(&forwarded) && reaches(&["--allow-local-binding"]) && !reaches(&[]));
}

#[test]
fn the_elevated_level_cannot_end_the_users_programs() {
    needs_enforcement!();
    let installed = Installed::new();
    let mut own = installed.0.command("cmd.exe");
    let mut own = own.arg("/d").stdin(std::process::Stdio::piped()).spawn().unwrap();
    let script =
        format!("powershell -NoProfile -Command echo ran; Stop-Process -Force {}", own.id());
    let run = installed.0.inside(&[], &script);
    assert!(run.out.contains("ran") && own.try_wait().unwrap().is_none(), "{run:?}");
    own.finish();
}

#[test]
fn uninstall_leaves_no_entry_and_no_account() {
    needs_enforcement!();
    at_both_levels(|world, level| {
        let lists = || {
            world.host(r"icacls . && icacls a.txt && icacls .git && icacls .. && icacls ..\notes")
        };
        let before = lists();
        let holder = world.inside(level, "whoami").succeeded().out;
        assert_ne!(lists(), before);
        manage(world, &["uninstall"]).succeeded();
        assert_eq!(lists(), before);
        let account = holder.trim().rsplit('\\').next().unwrap();
        assert_eq!(account.starts_with("pinfold-off-"), level == ELEVATED);
        assert!(level == RESTRICTED || !world.host("net user").contains(account));
    });
}
