//! With the real tools: what builds offline outside builds inside, and the user's caches stay as
//! they were.

use std::env;

use pinfold_testkit::clients::Clients;
use pinfold_testkit::{Finish, Prerequisite};

use super::world;

/// `preparation` fills the user's caches, from a package in `~/lib`.
fn builds(tool: &'static str, preparation: &str, build: &str, wanted: &str) {
    let mut world = world();
    let mut path = format!("{}:{}", world.env["PATH"], env::var("PATH").unwrap_or_default());
    let installed_by_ci = cfg!(target_os = "linux") && ["pnpm", "uv", "yarn"].contains(&tool);
    if installed_by_ci {
        let Some(clients) = Clients::find() else { return };
        let folders = [clients.node_modules().join(".bin"), clients.pip().with_file_name("")];
        path = format!("{}:{path}:{}", folders[0].display(), folders[1].display());
    }
    world.env.insert("PATH".into(), path);
    let probe = format!("{tool} --version || {tool} version");
    if !world.command("sh").args(["-c", &probe]).finish().status.success() {
        return Prerequisite { name: tool, installed_by_ci }.missing();
    }
    let publish = "publish() { git init -q; git add .; git commit -qm lib; cd ../project; }";
    world.host(&format!("{publish}; mkdir ~/lib ~/.cache; cd ~/lib\n{preparation}"));
    let caches = || {
        let mut tree = world.tree(&world.home);
        let own = [world.workspace.clone(), world.home.join(".cache/pinfold")];
        tree.retain(|path, _| !own.iter().any(|folder| path.starts_with(folder)));
        tree
    };
    let before = caches();
    let run = world.inside(&[], build).succeeded();
    assert!(run.out.contains(wanted), "{run:?}");
    assert!(caches() == before, "{run:?}");
}

#[test]
fn cargo() {
    let preparation = r#"package='[package]\nname = "%s"\nedition = "2021"\n[lib]\npath = "lib.rs"\n'
        printf "$package" lib > Cargo.toml; touch lib.rs; publish
        printf "$package[dependencies]\nlib.git = 'file://$HOME/lib'" app > Cargo.toml; touch lib.rs
        cargo fetch -q"#;
    builds("cargo", preparation, "cargo check -q --offline && echo built", "built");
}

#[test]
fn ccache() {
    let build =
        "for _ in 1 2; do XDG_RUNTIME_DIR=~/lib ccache cc -c a.c; done; ccache --print-stats";
    builds(
        "ccache",
        "cd ../project; echo 'int a;' > a.c; ccache cc -c a.c",
        build,
        "_cache_hit\t1",
    );
}

#[test]
fn go() {
    let preparation = "cd ../project; echo 'module app' > go.mod; echo 'package app' > app.go";
    builds("go", preparation, "go build && ls $GOCACHE", "README");
}

#[test]
fn npm() {
    let preparation = r#"mkdir package; echo '{"name": "lib", "version": "1.0.0"}' > package/package.json
        tar czf lib.tgz package; cd ../project; echo {} > package.json
        npm install --offline --no-audit ../lib/lib.tgz; rm -r ../lib/* node_modules"#;
    builds("npm", preparation, "npm ci --offline --no-audit && ls node_modules", "lib");
}

/// Serves a folder on `$port` until the script ends, and goes to the project.
fn serving(folder: &str) -> String {
    format!(
        r#"mkfifo started
        python3 -um http.server -d {folder} -b 127.0.0.1 0 > started 2>&1 & trap "kill $!" EXIT
        exec 3< started; read -u 3 _ _ _ _ _ port _; cd ../project"#
    )
}

/// Runs `install` on a project with one package, which only that run can download.
fn from_a_server_that_is_gone(install: &str) -> String {
    format!(
        r#"mkdir package; echo '{{"name": "lib", "version": "1.0.0"}}' > package/package.json
        tar czf lib.tgz package; {}
        echo "{{\"dependencies\": {{\"lib\": \"http://127.0.0.1:$port/lib.tgz\"}}}}" > package.json
        {install}"#,
        serving(".")
    )
}

#[test]
fn pnpm() {
    let install = "pnpm install --config.update-notifier=false";
    let build =
        "pnpm install --offline && echo >> node_modules/lib/package.json && ls node_modules/lib/";
    for afterwards in ["rm node_modules/.pnpm-workspace-state*", "rm -r node_modules"] {
        let preparation = from_a_server_that_is_gone(&format!("{install}; {afterwards}"));
        builds("pnpm", &preparation, build, "package.json");
    }
}

#[test]
fn yarn() {
    let install =
        "echo 'disable-self-update-check true' > .yarnrc; yarn install; rm -r node_modules";
    let build = "yarn install --offline && ls node_modules/lib";
    builds("yarn", &from_a_server_that_is_gone(install), build, "package.json");
}

#[test]
fn pnpm_is_lent_the_store_that_it_used_unless_it_can_write_or_download() {
    let (world, script) = (world(), "echo ${pnpm_config_store_dir#~}-$pnpm_config_frozen_store");
    world.host("mkdir -p ~/.local/share/pnpm/store ~/Library/pnpm/store ~/moved sub node_modules");
    super::prints(&world, &[], script, "-");
    world.host("touch pnpm-lock.yaml; echo storeDir: ~/moved/v11 > node_modules/.modules.yaml");
    super::prints(&world, &[], script, "/moved-true");
    super::prints(&world, &["-C", "sub"], script, "/moved-true");
    super::prints(&world, &["--write", "~/moved"], script, "-");
    super::prints(&world, &["--allow-network"], script, "-");
}

#[test]
fn pre_commit() {
    let preparation = r#"echo '- {id: h, name: h, entry: "true", language: system}' > .pre-commit-hooks.yaml
        publish; rev=$(git -C ../lib rev-parse HEAD)
        echo "repos: [{repo: $HOME/lib, rev: '$rev', hooks: [{id: h}]}]" > .pre-commit-config.yaml
        pre-commit install-hooks"#;
    builds("pre-commit", preparation, "pre-commit run --all-files", "Passed");
}

#[test]
fn uv() {
    builds("uv", "", "uv run --offline python3 -c 'print(6 * 7)'", "42");
}

#[test]
fn uv_with_a_package_from_the_users_cache() {
    let wheel = r#"info=lib-1.dist-info; mkdir $info; echo 'print(6 * 7)' > lib.py; touch $info/RECORD
        printf 'Metadata-Version: 2.1\nName: lib\nVersion: 1\n' > $info/METADATA
        printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\n' > $info/WHEEL
        python3 -m zipfile -c lib-1-py3-none-any.whl lib.py $info"#;
    let install = r#"printf '[project]\nname = "app"\nversion = "1"\ndependencies = ["lib"]\n' > pyproject.toml
        printf "[[tool.uv.index]]\nurl = 'http://127.0.0.1:$port/'\ndefault = true" >> pyproject.toml
        uv sync --no-python-downloads"#;
    let build = "uv sync --offline && echo 'print(1)' >> .venv/lib/*/site-packages/lib.py
                 uv run --offline python -c 'import lib'";
    let copy = r#"cp -a ~/.cache/uv/. "$UV_CACHE_DIR""#;
    for (afterwards, first) in [("", ""), ("rm -r .venv", copy)] {
        let preparation = format!("{wheel}; {}; {install}; {afterwards}", serving(".."));
        builds("uv", &preparation, &format!("{first}\n{build}"), "42\n1");
    }
}

#[test]
fn a_tool_that_asks_first_is_told_what_it_may_write() {
    let script = "for path in a.txt . .git ~/notes /dev/null; do test -w $path && echo $path; done";
    super::prints(&world(), &[], script, "a.txt\n.\n/dev/null");
}

#[test]
fn the_variables_follow_the_profile() {
    let (world, script) = (world(), "echo ${npm_config_cache##*/}-$UV_NO_CACHE");
    super::prints(&world, &[], script, "-");
    super::prints(&world, &["--allow-network"], script, "npm-");
    super::prints(&world, &["-s", "read-only"], script, "-1");
}
