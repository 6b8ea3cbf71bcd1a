//! The messages between the outer process and init.

use std::io::{self, IoSlice, IoSliceMut};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};

use pinfold_policy::Denial;
use rustix::io::{Errno, retry_on_intr};
use rustix::net::{
    AddressFamily, RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, Shutdown, SocketFlags, SocketType,
};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::error::StepError;
use super::gate::Arrival;
use crate::Refusal;
use crate::linux::plan::Facility;

const MAX_DESCRIPTORS: usize = 8;
const MAX_MESSAGE_BYTES: usize = 256 << 20;

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum ToInit {
    /// The user namespace has its ID maps.
    Mapped,
    /// Comes with the private network.
    Network,
    Signal(i32),
    /// Continues the command if it is still in the stop of this number.
    Resume(u64),
}

#[derive(Debug, Serialize, Deserialize)]
pub(super) enum FromInit {
    /// The host withholds something that this plan needs. Another plan may work.
    Unavailable(Facility, Refusal),
    Refused(Refusal),
    /// Comes with the tap.
    AtGate(Arrival),
    CannotExecute {
        errno: i32,
    },
    /// Comes with the user and network namespaces, if they were asked for.
    Started,
    Denied(Denial),
    Stopped {
        signal: i32,
        number: u64,
    },
    Exited {
        code: i32,
    },
    Signalled {
        signal: i32,
    },
}

impl From<StepError> for FromInit {
    fn from(error: StepError) -> Self {
        Self::Refused(error.into())
    }
}

/// One end of a socket that carries messages and descriptors.
pub(super) struct Channel(OwnedFd);

impl Channel {
    pub fn pair() -> io::Result<(Self, Self)> {
        let (a, b) = rustix::net::socketpair(
            AddressFamily::UNIX,
            SocketType::STREAM,
            SocketFlags::CLOEXEC,
            None,
        )?;
        Ok((Self(a), Self(b)))
    }

    pub fn send(&self, message: &impl Serialize) -> io::Result<()> {
        self.send_with(message, &[])
    }

    pub fn send_with(
        &self,
        message: &impl Serialize,
        descriptors: &[BorrowedFd],
    ) -> io::Result<()> {
        let mut frame = vec![0; size_of::<usize>()];
        serde_json::to_writer(&mut frame, message)?;
        let (length, body) = frame.split_at_mut(size_of::<usize>());
        length.copy_from_slice(&body.len().to_ne_bytes());

        let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
        let mut control = SendAncillaryBuffer::new(&mut space);
        if !descriptors.is_empty() {
            control.push(SendAncillaryMessage::ScmRights(descriptors));
        }
        let mut rest = frame.as_slice();
        while !rest.is_empty() {
            let send = || {
                rustix::net::sendmsg(self, &[IoSlice::new(rest)], &mut control, SendFlags::NOSIGNAL)
            };
            rest = &rest[retry_on_intr(send)?..];
            control.clear();
        }
        Ok(())
    }

    /// The next message, or `None` once the other end is gone.
    pub fn receive<T: DeserializeOwned>(&self) -> Option<T> {
        self.receive_with().map(|(message, _)| message)
    }

    pub fn receive_with<T: DeserializeOwned>(&self) -> Option<(T, Vec<OwnedFd>)> {
        let mut descriptors = Vec::new();
        let mut length = [0; size_of::<usize>()];
        self.fill(&mut length, &mut descriptors).ok()?;
        let mut body =
            vec![0; Some(usize::from_ne_bytes(length)).filter(|n| *n <= MAX_MESSAGE_BYTES)?];
        self.fill(&mut body, &mut descriptors).ok()?;
        Some((serde_json::from_slice(&body).ok()?, descriptors))
    }

    fn fill(&self, mut buffer: &mut [u8], descriptors: &mut Vec<OwnedFd>) -> Result<(), Errno> {
        while !buffer.is_empty() {
            let mut space =
                [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(MAX_DESCRIPTORS))];
            let mut control = RecvAncillaryBuffer::new(&mut space);
            let flags = RecvFlags::CMSG_CLOEXEC;
            let got = retry_on_intr(|| {
                rustix::net::recvmsg(self, &mut [IoSliceMut::new(buffer)], &mut control, flags)
            })?;
            for message in control.drain() {
                if let RecvAncillaryMessage::ScmRights(received) = message {
                    descriptors.extend(received);
                }
            }
            if got.bytes == 0 {
                return Err(Errno::PIPE);
            }
            buffer = &mut buffer[got.bytes..];
        }
        Ok(())
    }

    /// Tells the other end that nothing more will come.
    pub fn hang_up(&self) {
        _ = rustix::net::shutdown(self, Shutdown::Write);
    }
}

impl AsFd for Channel {
    fn as_fd(&self) -> BorrowedFd<'_> {
        self.0.as_fd()
    }
}

impl From<OwnedFd> for Channel {
    fn from(socket: OwnedFd) -> Self {
        Self(socket)
    }
}

impl From<Channel> for OwnedFd {
    fn from(channel: Channel) -> Self {
        channel.0
    }
}
