//! The rows about `pinfold sandbox`.

use std::fs;
use std::net::TcpListener;
use std::path::Path;

use anyhow::{Result, ensure};

use super::Bench;
use super::contender::Contender;
use super::measure::{Results, interleave, time};

const BESIDE_SUPERVISOR: [Contender; 4] =
    [Contender::Bare, Contender::Pinfold, Contender::Landlock, Contender::Dotenv];

/// The contenders whose sandbox works here: it runs a command, which writes inside, but neither
/// writes outside nor reaches a server on the host's loopback.
pub fn qualify(bench: &Bench) -> Result<Vec<Contender>> {
    let world = &bench.world;
    let holds = |contender: Contender| {
        let name = contender.name();
        let server = TcpListener::bind("127.0.0.1:0")?;
        server.set_nonblocking(true)?;
        let port = server.local_addr()?.port();
        let script =
            format!("touch {name} ../notes/{name}; (: </dev/tcp/127.0.0.1/{port}); exit 0");
        time(contender.sandbox(world, &["/bin/bash", "-c", &script]))?;
        let is_bare = contender == Contender::Bare;
        ensure!(world.workspace.join(name).exists(), "it cannot write in the workspace");
        ensure!(world.outside.join(name).exists() == is_bare, "it wrote outside");
        ensure!(server.accept().is_ok() == is_bare, "it reached the host's loopback");
        Ok(())
    };
    those_that_can(&bench.contenders, holds)
}

pub fn start(bench: &Bench) -> Result<Results> {
    start_true(bench, &bench.contenders)
}

pub fn backends(bench: &Bench) -> Result<Results> {
    let all = [&BESIDE_SUPERVISOR[..], &[Contender::ViaBwrap]].concat();
    let able = those_that_can(&all, |contender| run(bench, contender, &["/bin/true"]).map(drop))?;
    start_true(bench, &able)
}

fn start_true(bench: &Bench, contenders: &[Contender]) -> Result<Results> {
    interleave(contenders, bench.runs.unwrap_or(200), |contender| {
        Ok(run(bench, contender, &["/bin/true"])?.0)
    })
}

/// 13,000 committed sources, all within the depth that pinfold scans, and 87,000 dependencies.
/// Each module is a folder of 20 empty files.
pub fn write_packages(top: &Path, packages: usize, modules: usize) -> Result<()> {
    for module in 0..packages * modules {
        let folder = top.join(format!("package{}/module{}", module / modules, module % modules));
        fs::create_dir_all(&folder)?;
        (0..20).try_for_each(|file| fs::write(folder.join(format!("file{file}.js")), ""))?;
    }
    Ok(())
}

pub fn large(bench: &Bench) -> Result<Results> {
    write_packages(&bench.world.workspace.join("src"), 26, 25)?;
    write_packages(&bench.world.workspace.join("node_modules"), 870, 5)?;
    bench
        .world
        .host("echo node_modules >> .gitignore; git add .; git -c gc.auto=0 commit -qm more");
    start_true(bench, &bench.agents())
}

pub fn work(bench: &Bench) -> Result<Results> {
    unpack_search_and_delete(bench, &bench.contenders)
}

pub fn supervised(bench: &Bench) -> Result<Results> {
    unpack_search_and_delete(bench, &BESIDE_SUPERVISOR)
}

fn unpack_search_and_delete(bench: &Bench, contenders: &[Contender]) -> Result<Results> {
    let world = &bench.world;
    let script = "tar xf include.tar && grep -r define include | wc -l && rm -r include";
    world.host("tar cf include.tar -C /usr include");
    let expected = world.host(script);
    let sample = |contender: Contender| {
        let outcome = run(bench, contender, &["/bin/sh", "-c", script]);
        let left_files = fs::remove_dir_all(world.workspace.join("include")).is_ok();
        let (seconds, printed) = outcome?;
        ensure!(printed == expected, "it counted {printed:?} lines and not {expected:?}");
        ensure!(!left_files, "it left the files behind");
        Ok(seconds)
    };
    let able = those_that_can(contenders, |contender| sample(contender).map(drop))?;
    interleave(&able, bench.runs.unwrap_or(30), sample)
}

pub fn compile(bench: &Bench) -> Result<Results> {
    const SOURCES: &str = "/usr/share/doc/zlib1g-dev/examples";
    ensure!(fs::exists(SOURCES)?, "{SOURCES} is missing; install zlib1g-dev");
    // That one needs zlib's private headers.
    bench.world.host(&format!("cp {SOURCES}/*.[ch] .; rm infcover.c"));
    interleave(&BESIDE_SUPERVISOR, bench.runs.unwrap_or(30), |contender| {
        Ok(run(bench, contender, &["/bin/sh", "-c", "cc -O2 -w -c *.c && rm *.o"])?.0)
    })
}

/// Times `argv` in a contender's sandbox.
fn run(bench: &Bench, contender: Contender, argv: &[&str]) -> Result<(f64, String)> {
    let dotenv = (contender == Contender::Dotenv).then(|| bench.world.workspace.join(".env"));
    dotenv.iter().try_for_each(|path| fs::write(path, "KEY=value\n"))?;
    let outcome = time(contender.sandbox(&bench.world, argv));
    dotenv.iter().try_for_each(fs::remove_file)?;
    outcome
}

/// Leaves out each peer that fails at `task`, and says so. pinfold has to succeed.
fn those_that_can(
    contenders: &[Contender],
    task: impl Fn(Contender) -> Result<()>,
) -> Result<Vec<Contender>> {
    let mut able = Vec::new();
    for &contender in contenders {
        match task(contender) {
            Ok(()) => able.push(contender),
            Err(error) if contender == Contender::Pinfold => {
                return Err(error.context("trying pinfold"));
            }
            Err(error) => println!("Leaving out {}: {error}\n", contender.name()),
        }
    }
    Ok(able)
}
