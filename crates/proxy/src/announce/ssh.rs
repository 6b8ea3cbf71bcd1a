//! Git over SSH. `ssh` knows no proxy variable, so pinfold is its `ProxyCommand`.

use std::ffi::OsString;
use std::io;
use std::process::ExitCode;

use pinfold_policy::Host;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpStream;

use crate::gate::Target;
use crate::stream::Stream;
use crate::upstream::Hop;

/// pinfold's first argument in that role. The host and the port follow.
pub const CONNECT_ARGUMENT: &str = "--pinfold-connect";
/// Runs `core.sshCommand`, which `GIT_SSH_COMMAND` would otherwise override.
const CONFIGURED_SSH: &str =
    r#"run() { eval "$(git config core.sshCommand || echo ssh)" '"$@"'; }; run"#;
const BUFFER_BYTES: usize = 64 << 10;

/// The user's own command or program, with options that take it through the proxy. None if it
/// is PuTTY's, which has no such options.
pub(super) fn git_command(
    pinfold: &str,
    own_command: Option<&str>,
    own_program: Option<&str>,
) -> Option<String> {
    let own = own_command.map(str::to_owned).or_else(|| own_program.map(quoted));
    if own.as_ref().is_some_and(|own| own.to_ascii_lowercase().contains("plink")) {
        return None;
    }
    // Windows' own ssh starts the command without a shell, and no path there holds a `"`.
    let (pinfold, host) = match cfg!(windows) {
        true => (format!("\"{}\"", pinfold.replace('\\', "/")), "%h"),
        false => (quoted(pinfold), "'%h'"),
    };
    let relay = format!("ProxyCommand={} {CONNECT_ARGUMENT} {host} %p", pinfold.replace('%', "%%"));
    // A shared connection's socket is outside the sandbox, and cannot be made there either.
    let ssh = own.as_deref().unwrap_or(CONFIGURED_SSH);
    Some(format!("{ssh} -o {} -o ControlPath=none", quoted(&relay)))
}

/// As one word for a POSIX shell.
fn quoted(text: &str) -> String {
    format!("'{}'", text.replace('\'', r"'\''"))
}

/// Joins standard input and output to `HOST PORT`, through the proxy that is in `ALL_PROXY`.
pub fn connect_main(args: &[OsString]) -> ExitCode {
    let run = || {
        let usage = || io::Error::other(format!("expected {CONNECT_ARGUMENT} HOST PORT"));
        let target = target_in(args).ok_or_else(usage)?;
        let runtime = tokio::runtime::Builder::new_current_thread().enable_io().build()?;
        let result = runtime.block_on(async { join_stdio(connect(&target).await?).await });
        // The thread that reads standard input may never return.
        runtime.shutdown_background();
        result
    };
    run()
        .inspect_err(|error| eprintln!("pinfold: {error}"))
        .map_or(ExitCode::FAILURE, |()| 0.into())
}

fn target_in(args: &[OsString]) -> Option<Target> {
    let [host, port] = args else { return None };
    Some(Target { host: Host::parse(host.to_str()?)?, port: port.to_str()?.parse().ok()? })
}

async fn connect(target: &Target) -> io::Result<Stream> {
    let dial = async |place: &Target| {
        let stream = TcpStream::connect((place.host.bare(), place.port)).await;
        let named = |cause| io::Error::other(format!("cannot connect to {place}: {cause}"));
        let stream = stream.map_err(named)?;
        stream.set_nodelay(true).map(|()| Box::new(stream) as Stream)
    };
    if target.host.is_localhost() {
        return dial(target).await;
    }
    let hop = std::env::var("ALL_PROXY").ok().and_then(|url| Hop::of(&url));
    let hop = hop.ok_or_else(|| io::Error::other("ALL_PROXY no longer names pinfold's proxy"))?;
    hop.tunnel(dial(&hop.place).await?, target).await
}

/// Ends when the server has closed.
async fn join_stdio(stream: Stream) -> io::Result<()> {
    let (mut from_server, mut to_server) = tokio::io::split(stream);
    let runtime = tokio::runtime::Handle::current();
    std::thread::Builder::new().spawn(move || -> io::Result<()> {
        let (mut input, mut buffer) = (io::stdin().lock(), vec![0; BUFFER_BYTES]);
        while let Ok(count @ 1..) = io::Read::read(&mut input, &mut buffer) {
            runtime.block_on(to_server.write_all(&buffer[..count]))?;
        }
        runtime.block_on(to_server.shutdown())
    })?;
    // On a thread of its own too, so that a full pipe does not stall the other direction.
    let runtime = tokio::runtime::Handle::current();
    tokio::task::spawn_blocking(move || {
        let (mut output, mut buffer) = (io::stdout().lock(), vec![0; BUFFER_BYTES]);
        loop {
            match runtime.block_on(from_server.read(&mut buffer))? {
                0 => return Ok(()),
                count => io::Write::write_all(&mut output, &buffer[..count])?,
            }
            io::Write::flush(&mut output)?;
        }
    })
    .await?
}
