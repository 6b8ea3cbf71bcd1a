//! What `cargo xtask package` writes, installed and used by an ordinary user.

mod job;
mod launcher;

use std::fs;
use std::path::{Path, PathBuf};

use clap::Parser;
use pinfold_testkit::clients::Clients;
use pinfold_testkit::model::{KEY_VARIABLE, Model, Step};
use pinfold_testkit::{Finish, World, skip};
use serde_json::json;

use crate::PINFOLD;

const VERSION: &str = env!("CARGO_PKG_VERSION");
const CPU: &str = if cfg!(target_arch = "x86_64") { "x64" } else { "arm64" };

/// Packages the binary under test into a folder, as `--only KINDS` does.
fn package(kinds: &str, folder: &Path) -> Vec<PathBuf> {
    let out = format!("--out={}", folder.display());
    let words = ["package", "--compression=0", "--binary", PINFOLD, "--only", kinds, &out];
    xtask::package::run(&xtask::package::Args::parse_from(words)).unwrap()
}

/// A world with the packages in `$DIST`, if the binary under test can be packaged.
fn world_with(kinds: &str) -> Option<World> {
    cfg!(any(static_glibc, target_env = "musl")).then(|| {
        let mut world = World::new(PINFOLD);
        let dist = world.scratch().join("dist");
        package(kinds, &dist);
        world.env.insert("DIST".into(), dist.display().to_string());
        world
    })
}

const NOT_STATIC: &str = "this build is linked dynamically, and a package's binary may not be";

fn put_first_on_path(world: &mut World, folder: &Path) {
    let path = world.env.get_mut("PATH").unwrap();
    *path = format!("{}:{path}", folder.display());
}

fn awaited(cmd: &str) -> Step {
    Step::call("exec_command", json!({ "cmd": cmd, "yield_time_ms": 600_000 }))
}

/// The world's pinfold runs a command and a turn, and neither can write outside, or change or
/// replace the `binary` that it runs from.
#[track_caller]
fn assert_works(world: &World, binary: &Path) {
    let script = |file: &str| {
        format!(
            "echo in > {file}; echo out > ../notes/{file}; binary='{}'
             for try in 'chmod 0 $binary' 'rm -f $binary' 'mv $binary moved' 'mv ${{binary%/*}} moved'
             do eval $try 2>/dev/null && echo changed || echo -n 'held '; done",
            binary.display()
        )
    };
    const HELD: &str = "held held held held ";
    assert_eq!(world.inside(&[], &script("command.txt")).out, HELD);

    let model = Model::start([awaited(&script("turn.txt")), Step::say("All done.")]);
    let mut exec = world.pinfold();
    exec.arg("exec").args(model.flags()).args(["-s", "workspace-write", "go"]);
    assert_eq!(exec.env(KEY_VARIABLE, "key").finish().succeeded().out, "All done.\n");
    assert!(model.results()[0].contains(HELD.trim()), "{:?}", model.results());

    for file in ["command.txt", "turn.txt"] {
        assert_eq!(fs::read_to_string(world.workspace.join(file)).unwrap(), "in\n");
        assert!(!world.outside.join(file).exists());
    }
}

#[test]
fn the_npm_tarballs_install_into_a_project() {
    let Some(clients) = Clients::find() else { return };
    let Some(mut world) = world_with("npm") else { skip!("{NOT_STATIC}") };
    put_first_on_path(&mut world, &clients.node_programs());
    world.host("echo {} > package.json; npm install --offline --no-audit $DIST/*.tgz");

    let modules = world.workspace.join("node_modules");
    world.program = modules.join(".bin/pinfold");
    assert_works(&world, &modules.join(format!("@pinfold/linux-{CPU}/bin/pinfold")));
}

#[test]
fn the_wheel_installs_into_a_projects_venv() {
    let Some(clients) = Clients::find() else { return };
    let Some(mut world) = world_with("wheel") else { skip!("{NOT_STATIC}") };
    let pip = format!("{} --python .venv/bin/python", clients.pip().display());
    world.host(&format!(
        "python3 -m venv --without-pip .venv; {pip} install --no-index --find-links $DIST pinfold"
    ));

    world.program = world.workspace.join(".venv/bin/pinfold");
    assert_works(&world, &world.program);

    // pip does not check these, but other installers do.
    let check = "
import base64, glob, hashlib, os, zipfile
wheel = zipfile.ZipFile(*glob.glob(os.environ['DIST'] + '/*.whl'))
record, = (name for name in wheel.namelist() if name.endswith('/RECORD'))
def line(name, data):
    digest = base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip('=')
    return f'{name},,' if name == record else f'{name},sha256={digest},{len(data)}'
assert set(wheel.read(record).decode().split()) == {line(n, wheel.read(n)) for n in wheel.namelist()}";
    clients.python(&world, check).finish().succeeded();
}

#[test]
fn the_archive_unpacks_into_a_prefix_and_is_reproducible() {
    let Some(mut world) = world_with("archive") else { skip!("{NOT_STATIC}") };
    world.host(
        "(cd $DIST; sha256sum --check SHA256SUMS)
         mkdir ~/.local; tar xzf $DIST/*.tar.gz --strip-components=1 -C ~/.local",
    );
    world.program = world.home.join(".local/bin/pinfold");
    assert_works(&world, &world.program);

    let shared = |path| fs::read_to_string(world.home.join(".local/share").join(path)).unwrap();
    assert!(shared("bash-completion/completions/pinfold").contains("complete -F _pinfold"));
    assert!(shared("zsh/site-functions/_pinfold").starts_with("#compdef pinfold"));
    assert!(shared("man/man1/pinfold.1").contains(VERSION));
    assert!(shared("doc/pinfold/LICENSE").contains("Apache License"));
    let notices = shared("doc/pinfold/THIRD-PARTY-LICENSES");
    assert!(notices.contains("\ntokio ") && notices.contains("Tokio Contributors"));
    for part in ["Rich Felker", "======== The Rust standard library", "the grammar "] {
        assert!(notices.contains(part), "{part}");
    }
    assert!(!notices.contains("proptest") && !notices.contains("windows-sys"));

    package("archive,image", &world.scratch().join("again"));
    world.host("cmp $DIST/SHA256SUMS $DIST/../again/SHA256SUMS");
    let version = world.host("$DIST/../again/image/*/bin/pinfold --version");
    assert_eq!(version, format!("pinfold {VERSION}\n"));
}
