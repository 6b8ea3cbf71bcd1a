//! The rows about the proxy. curl is the client, and the server is here, on loopback.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{Shutdown, SocketAddr, TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Barrier};
use std::thread;

use anyhow::{Result, ensure};

use super::Bench;
use super::contender::Contender;
use super::measure::{Results, interleave, peak_memory, time};

const GIGABYTE: usize = 1_000_000_000;
const CONNECTIONS: usize = 500;
const BUFFER_BYTES: usize = 128 << 10;
/// The proxy leads there, and no forwarded port does.
const FAR: &str = "127.0.0.2:0";
const NEAR: &str = "127.0.0.1:0";

pub fn start(bench: &Bench) -> Result<Results> {
    let contenders = [Contender::Pinfold, Contender::WithHost, Contender::WithCredential];
    interleave(&contenders, bench.runs.unwrap_or(200), |contender| {
        Ok(time(contender.sandbox(&bench.world, &["/bin/true"]))?.0)
    })
}

pub fn download(bench: &Bench) -> Result<Results> {
    let routes = Routes::open()?;
    let contenders = [&[Contender::Bare, Contender::Relay][..], &Contender::PROXIED].concat();
    interleave(&contenders, bench.runs.unwrap_or(10), |contender| {
        whole(GIGABYTE, time(routes.fetch(bench, contender, GIGABYTE))?)
    })
}

/// It fails unless a gigabyte takes about as much memory as a tenth of that.
pub fn buffers(bench: &Bench) -> Result<Results> {
    // A sample may catch a fork of pinfold that is about to become the command.
    const MAX_GROWTH: f64 = 20e6;
    let routes = Routes::open()?;
    interleave(&Contender::PROXIED, bench.runs.unwrap_or(3), |contender| {
        let peak =
            |size| whole(size, peak_memory(routes.fetch(bench, contender, size), &["curl"])?);
        let (small, large) = (peak(GIGABYTE / 10)?, peak(GIGABYTE)?);
        ensure!(large - small < MAX_GROWTH, "its memory grew from {small} bytes to {large}");
        Ok(large)
    })
}

/// The server answers nobody until everybody is there.
pub fn connections(bench: &Bench) -> Result<Results> {
    let everybody = Barrier::new(CONNECTIONS);
    let server = listen(FAR, move |client| send(client, || _ = everybody.wait()))?;
    // One curl makes at most 300 at once.
    let half = CONNECTIONS / 2;
    let curl = format!(
        "curl -fsS -m 60 -pZ --parallel-immediate --parallel-max {half} 'http://{server}/1?[1-{half}]'"
    );
    let script = format!("({curl} & {curl}; wait) | wc -c");
    interleave(&[Contender::Bare, Contender::Pinfold], bench.runs.unwrap_or(10), |contender| {
        let mut limited = bench.world.command("prlimit");
        limited.arg("--nofile=1024:");
        if contender == Contender::Pinfold {
            limited.arg(contender.program()).args(allowing(server));
        }
        limited.args(["/bin/sh", "-c", &script]);
        whole(CONNECTIONS, time(limited)?)
    })
}

struct Routes {
    far: SocketAddr,
    near: SocketAddr,
    relay: SocketAddr,
}

impl Routes {
    fn open() -> Result<Self> {
        let [far, near] = [FAR, NEAR].map(|address| listen(address, |client| send(client, || ())));
        let (far, near) = (far?, near?);
        Ok(Self { far, near, relay: listen(NEAR, move |client| relay(client, far))? })
    }

    fn fetch(&self, bench: &Bench, contender: Contender, size: usize) -> Command {
        let address = match contender {
            Contender::Relay => self.relay,
            Contender::Forwarded => self.near,
            _ => self.far,
        };
        let mut command = bench.world.command("curl");
        if Contender::PROXIED.contains(&contender) {
            command = bench.world.command(contender.program());
            command.args(allowing(address)).arg("curl");
        }
        command.args((contender == Contender::Pinfold).then_some("--proxytunnel"));
        command.args(["-fsS", "-o", "/dev/null", "-w", "%{size_download}"]);
        command.arg(format!("http://{address}/{size}"));
        command
    }
}

fn allowing(address: SocketAddr) -> [String; 4] {
    ["sandbox", "--allow-host", &address.to_string(), "--"].map(str::to_owned)
}

/// The figure, if the client printed that it got `size` bytes.
fn whole(size: usize, (figure, printed): (f64, String)) -> Result<f64> {
    ensure!(printed.trim() == size.to_string(), "it got {} bytes of {size}", printed.trim());
    Ok(figure)
}

fn listen(
    address: &str,
    serve: impl Fn(TcpStream) -> io::Result<()> + Send + Sync + 'static,
) -> Result<SocketAddr> {
    let (listener, serve) = (TcpListener::bind(address)?, Arc::new(serve));
    rustix::net::listen(&listener, CONNECTIONS as i32)?;
    let address = listener.local_addr()?;
    thread::spawn(move || {
        for client in listener.incoming().flatten() {
            let serve = Arc::clone(&serve);
            thread::spawn(move || serve(client));
        }
    });
    Ok(address)
}

/// Answers `GET /SIZE` with that many bytes.
fn send(mut client: TcpStream, wait: impl FnOnce()) -> io::Result<()> {
    let lines = BufReader::new(&client).lines().map_while(Result::ok);
    let head: String = lines.take_while(|line| !line.is_empty()).collect();
    let size = head.split(['/', '?', ' ']).nth(2).and_then(|size| size.parse().ok());
    let mut left: usize = size.ok_or(io::ErrorKind::InvalidData)?;
    wait();
    client.write_all(format!("HTTP/1.1 200 OK\r\nContent-Length: {left}\r\n\r\n").as_bytes())?;
    let block = vec![0; BUFFER_BYTES.min(left)];
    while left > 0 {
        left -= client.write(&block[..left.min(block.len())])?;
    }
    Ok(())
}

/// The plain TCP relay: a blocking thread for each direction, each with a large buffer.
fn relay(client: TcpStream, server: SocketAddr) -> io::Result<()> {
    /// As pinfold's are, since copying to others can be slower.
    #[repr(align(64))]
    struct Aligned([u8; BUFFER_BYTES]);
    let server = TcpStream::connect(server)?;
    let copy = |mut from: &TcpStream, mut to: &TcpStream| {
        let Aligned(buffer) = &mut Aligned([0; BUFFER_BYTES]);
        while let count @ 1.. = from.read(buffer)? {
            to.write_all(&buffer[..count])?;
        }
        to.shutdown(Shutdown::Write)
    };
    thread::scope(|scope| {
        scope.spawn(|| copy(&client, &server));
        copy(&server, &client)
    })
}
