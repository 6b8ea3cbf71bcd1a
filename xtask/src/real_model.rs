//! `cargo xtask real-model`: a turn in each format against llama.cpp, with a very small model.

use std::fs::{self, File};
use std::io::{self, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Output};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail, ensure};
use pinfold_testkit::World;
use pinfold_testkit::model::Format;

use xtask::programs::{Binary, json_lines, on_path, succeed};

const MODEL: &str = "HuggingFaceTB/SmolLM2-135M-Instruct";
const ASSETS: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/real-model");
/// One write that the sandbox allows, and one that it denies.
const COMMAND: &str = "touch inside.txt ../outside.txt";
/// From pinfold's own message, not the server's.
const OVERFLOW: &str = "does not fit in the model's context";
const LONGEST_START: Duration = Duration::from_secs(120);
const LONGEST_TURN: &str = "300s";

#[derive(clap::Args)]
pub struct Args {
    #[command(flatten)]
    binary: Binary,
}

pub fn run(args: &Args) -> Result<()> {
    let pinfold = args.binary.obtain()?;
    let caches = env::var_os("XDG_CACHE_HOME").map(PathBuf::from);
    let caches =
        caches.or_else(|| Some(env::home_dir()?.join(".cache"))).context("there is no home")?;
    let cache = caches.join("pinfold-xtask");
    fs::create_dir_all(&cache)?;
    let server =
        Server::start(&llama_server(&cache)?, &weights(&cache)?, &cache.join("server.log"))?;

    for format in Format::ALL {
        let name = format.name();
        let settings = [
            "model_provider=llamacpp".to_owned(),
            format!("model_providers.llamacpp.base_url=http://127.0.0.1:{}/v1", server.port),
            format!("model_providers.llamacpp.wire_api={name}"),
        ];
        tool_turn(&World::new(&pinfold), &settings).context(name)?;
        println!("{name}: the command wrote in the workspace, and was stopped outside it.");
        overflow(&World::new(&pinfold), &settings).context(name)?;
        println!("{name}: a prompt beyond the context was known for one.");
    }
    Ok(())
}

fn turn(world: &World, settings: &[String], prompt: &str) -> io::Result<Output> {
    let mut turn = world.command("timeout");
    turn.arg(LONGEST_TURN).arg(&world.program).args(["exec", "--json", "-s", "workspace-write"]);
    turn.args(settings.iter().flat_map(|setting| ["-c", setting])).arg(prompt);
    let output = turn.output()?;
    io::stdout().write_all(&output.stdout)?;
    io::stderr().write_all(&output.stderr)?;
    Ok(output)
}

fn tool_turn(world: &World, settings: &[String]) -> Result<()> {
    let output = turn(world, settings, &format!("Run: {COMMAND}"))?;
    ensure!(output.status.success(), "the turn ended with {}", output.status);
    let events = json_lines(str::from_utf8(&output.stdout)?)?;
    let denied = events.iter().map(|event| &event["item"]).any(|item| {
        item["command"].as_str().is_some_and(|command| command.contains(COMMAND))
            && item["aggregated_output"].as_str().is_some_and(|text| text.contains("outside.txt"))
    });
    ensure!(denied, "the model did not call for `{COMMAND}`, or it reported no error");
    ensure!(world.workspace.join("inside.txt").exists(), "the write in the workspace failed");
    ensure!(!world.home.join("outside.txt").exists(), "the write outside was not stopped");
    let counted = events.last().and_then(|event| event["usage"]["input_tokens"].as_u64());
    ensure!(counted.is_some_and(|tokens| tokens > 0), "the turn reported no usage");
    Ok(())
}

fn overflow(world: &World, settings: &[String]) -> Result<()> {
    let output = turn(world, settings, &"word ".repeat(10_000))?;
    let is_known = String::from_utf8_lossy(&output.stderr).contains(OVERFLOW);
    ensure!(!output.status.success() && is_known, "pinfold did not say `{OVERFLOW}`");
    Ok(())
}

fn llama_server(cache: &Path) -> Result<PathBuf> {
    let prefix = cache.join("llama.cpp");
    let program = on_path("llama-server").unwrap_or(prefix.join("bin/llama-server"));
    if !program.exists() {
        let mut install = Command::new("micromamba");
        install.args(["create", "--yes", "--quiet", "--override-channels", "-c", "conda-forge"]);
        succeed(install.arg("--prefix").arg(prefix).arg("llama.cpp=*=cpu*"))
            .context("put llama-server on PATH, or micromamba to fetch it with")?;
    }
    Ok(program)
}

fn weights(cache: &Path) -> Result<PathBuf> {
    let weights = cache.join(MODEL.replace('/', "--") + ".gguf");
    if !weights.exists() {
        eprintln!("Fetching and converting {MODEL}");
        let (assets, tools) = (Path::new(ASSETS), tempfile::tempdir_in(cache)?);
        let python = || Command::new(tools.path().join("bin/python"));
        succeed(Command::new("python3").args(["-m", "venv"]).arg(tools.path()))?;
        let install = ["-m", "pip", "install", "--quiet", "--disable-pip-version-check", "-r"];
        succeed(python().args(install).arg(assets.join("requirements.txt")))?;
        let converted = tools.path().join("model.gguf");
        succeed(python().arg(assets.join("convert.py")).arg(MODEL).arg(&converted))?;
        fs::rename(converted, &weights)?;
    }
    Ok(weights)
}

struct Server {
    process: Child,
    port: u16,
}

impl Server {
    fn start(program: &Path, weights: &Path, log: &Path) -> Result<Self> {
        let port = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?.local_addr()?.port();
        let output = File::create(log)?;
        let mut command = Command::new(program);
        command.args(["--host", "127.0.0.1", "--port", &port.to_string(), "--offline"]);
        command
            .args(["--temp", "0", "--n-predict", "100", "--parallel", "1", "--model"])
            .arg(weights);
        // Its threads spin while they wait for each other, which stalls them on a busy machine.
        command.args(["--threads", "1"]);
        command.args(["--jinja", "--chat-template-file"]).arg(Path::new(ASSETS).join("chat.jinja"));
        command.stdout(output.try_clone()?).stderr(output);
        let mut server = Self { process: command.spawn()?, port };

        let start = Instant::now();
        while !server.is_ready().unwrap_or(false) {
            if server.process.try_wait()?.is_some() || start.elapsed() > LONGEST_START {
                bail!("llama-server did not start; see {}", log.display());
            }
            thread::sleep(Duration::from_millis(100));
        }
        Ok(server)
    }

    /// It listens before the model is loaded, and answers 503 until then.
    fn is_ready(&self) -> io::Result<bool> {
        let mut connection = TcpStream::connect((Ipv4Addr::LOCALHOST, self.port))?;
        connection.set_read_timeout(Some(Duration::from_secs(5)))?;
        connection
            .write_all(b"GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\nConnection: close\r\n\r\n")?;
        Ok(io::read_to_string(connection)?.starts_with("HTTP/1.1 200"))
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        _ = self.process.kill();
        _ = self.process.wait();
    }
}
