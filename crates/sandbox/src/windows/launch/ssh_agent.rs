//! Leads commands to the SSH agent.
//!
//! The agent's pipe admits no restricted token, and it gives each account its own keys. So pinfold
//! serves a pipe that only this sandbox may write, and passes each request on as the user.

use std::fs::File;
use std::io::{self, Read, Write};
use std::os::windows::io::AsRawHandle;
use std::sync::{Arc, Weak};
use std::thread;

use pinfold_process::win32::{self, check};
use windows_sys::Win32::Foundation::{ERROR_NO_DATA, ERROR_PIPE_BUSY};
use windows_sys::Win32::System::Pipes::{DisconnectNamedPipe, WaitNamedPipeW};

use super::security::Descriptor;
use super::{is_code, pipes};

/// One more is told that the pipe is busy, and OpenSSH then waits.
const MAX_CLIENTS: usize = 8;
/// OpenSSH's own limit.
const MAX_MESSAGE_BYTES: u32 = 256 << 10;
const BUSY_MILLISECONDS: u32 = 5000;

/// Dropping it closes the pipe to new requests.
pub(super) struct Relay {
    name: String,
    /// The agent's pipe. The threads hold it weakly, and so know when to end.
    agent: Option<Arc<str>>,
}

impl Relay {
    /// The agent need not be running yet. `list` is the new pipe's access list, in SDDL.
    pub fn start(agent: &str, list: &str) -> io::Result<Self> {
        let (ends, name) = pipes::create::<MAX_CLIENTS>(0, Some(&Descriptor::parse(list)?))?;
        let agent = Arc::from(agent);
        let weak = Arc::downgrade(&agent);
        let relay = Self { name, agent: Some(agent) };
        for end in ends {
            let agent = weak.clone();
            thread::Builder::new().spawn(move || serve(&end.into(), &agent))?;
        }
        Ok(relay)
    }

    pub fn name(&self) -> &str {
        &self.name
    }
}

impl Drop for Relay {
    fn drop(&mut self) {
        self.agent = None;
        // Each wakes a thread that is waiting for a client.
        (0..MAX_CLIENTS).for_each(|_| _ = pipes::connect(&self.name));
    }
}

fn serve(end: &File, agent: &Weak<str>) {
    while agent.strong_count() > 0 {
        match pipes::accept(end) {
            Ok(()) => _ = converse(end, agent),
            // The client has left already.
            Err(error) if is_code(&error, ERROR_NO_DATA) => {}
            Err(_) => return,
        }
        // SAFETY: the handle is open.
        unsafe { DisconnectNamedPipe(end.as_raw_handle()) };
    }
}

/// Each client has a connection of its own, since the agent ties some state to it.
fn converse(mut client: &File, agent: &Weak<str>) -> io::Result<()> {
    let name = agent.upgrade().ok_or(io::ErrorKind::BrokenPipe)?.to_string();
    let mut request = read_message(client)?;
    let mut server = connect_when_free(&name)?;
    while agent.strong_count() > 0 {
        server.write_all(&request)?;
        client.write_all(&read_message(&server)?)?;
        request = read_message(client)?;
    }
    Ok(())
}

fn connect_when_free(name: &str) -> io::Result<File> {
    loop {
        match pipes::connect(name) {
            Err(error) if is_code(&error, ERROR_PIPE_BUSY) => {
                let wide = win32::terminated(name)?;
                // SAFETY: the name ends in NUL.
                check(unsafe { WaitNamedPipeW(wide.as_ptr(), BUSY_MILLISECONDS) })?;
            }
            connected => return connected,
        }
    }
}

/// With the length that it starts with.
fn read_message(mut from: &File) -> io::Result<Vec<u8>> {
    let mut header = [0; 4];
    from.read_exact(&mut header)?;
    let length = u32::from_be_bytes(header);
    if length > MAX_MESSAGE_BYTES {
        return Err(io::ErrorKind::InvalidData.into());
    }
    let mut message = header.to_vec();
    message.resize(header.len() + length as usize, 0);
    from.read_exact(&mut message[header.len()..]).map(|()| message)
}

#[cfg(test)]
mod tests {
    use super::super::token;
    use super::*;

    /// A relay to an agent that answers each message with its bytes in reverse.
    fn relay() -> Relay {
        let (ends, name) = pipes::create::<{ 2 * MAX_CLIENTS }>(0, None).unwrap();
        for mut end in ends.map(File::from) {
            thread::spawn(move || -> io::Result<()> {
                pipes::accept(&end)?;
                loop {
                    let mut message = read_message(&end)?;
                    message[4..].reverse();
                    end.write_all(&message)?;
                }
            });
        }
        Relay::start(&name, &format!("D:(A;;GA;;;{})", token::current_user().unwrap())).unwrap()
    }

    fn ask(mut client: &File, body: &[u8]) -> io::Result<Vec<u8>> {
        client.write_all(&[&(body.len() as u32).to_be_bytes(), body].concat())?;
        Ok(read_message(client)?.split_off(4))
    }

    #[test]
    fn clients_get_their_own_answers_at_once_and_one_after_another() {
        let relay = relay();
        let long: Vec<_> = (0..MAX_MESSAGE_BYTES).map(|n| (n % 251) as u8).collect();
        for _ in 0..=MAX_CLIENTS / 2 {
            let [one, two] = [(); 2].map(|()| connect_when_free(relay.name()).unwrap());
            assert_eq!(ask(&two, b"two").unwrap(), b"owt");
            assert_eq!(ask(&one, b"one").unwrap(), b"eno");
            assert!(ask(&two, &long).unwrap().iter().eq(long.iter().rev()));
        }
    }

    #[test]
    fn a_message_that_is_too_long_ends_only_its_connection() {
        let relay = relay();
        let mut client = connect_when_free(relay.name()).unwrap();
        client.write_all(&(MAX_MESSAGE_BYTES + 1).to_be_bytes()).unwrap();
        assert!(read_message(&client).is_err());
        assert_eq!(ask(&connect_when_free(relay.name()).unwrap(), b"ab").unwrap(), b"ba");
    }

    #[test]
    fn nothing_reaches_the_agent_once_the_sandbox_has_ended() {
        let relay = relay();
        let (name, client) = (relay.name().to_owned(), connect_when_free(relay.name()).unwrap());
        assert_eq!(ask(&client, b"ab").unwrap(), b"ba");
        drop(relay);
        assert!(ask(&client, b"ab").is_err());
        assert!(pipes::connect(&name).and_then(|late| ask(&late, b"ab")).is_err());
    }
}
