//! A web server on the host's loopback.

use std::io::{BufRead, BufReader, Write};
use std::net::{SocketAddr, TcpListener};
use std::sync::{Arc, Mutex};
use std::thread;

/// Answers `page` to anything, for as long as the tests run.
pub struct Site {
    pub address: SocketAddr,
    heads: Arc<Mutex<Vec<String>>>,
}

impl Site {
    pub fn start() -> Self {
        Self::on("127.0.0.1").unwrap()
    }

    pub fn on(ip: &str) -> Option<Self> {
        let listener = TcpListener::bind((ip, 0)).ok()?;
        let site = Self { address: listener.local_addr().unwrap(), heads: Arc::default() };
        let heads = site.heads.clone();
        thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let lines = BufReader::new(&stream).lines().map_while(Result::ok);
                let head: Vec<_> = lines.take_while(|line| !line.is_empty()).collect();
                heads.lock().unwrap().push(head.join("\n"));
                _ = stream.write_all(b"HTTP/1.0 200 OK\r\nContent-Length: 4\r\n\r\npage");
            }
        });
        Some(site)
    }

    /// What each connection sent before its first blank line.
    pub fn heads(&self) -> Vec<String> {
        self.heads.lock().unwrap().clone()
    }
}
