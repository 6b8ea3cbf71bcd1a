//! Opens a file for the caller.

use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{CWD, FileType, Mode, OFlags, PROC_SUPER_MAGIC, Stat};
use rustix::io::Errno;

use super::caller::Caller;
use super::judge::Want;
use super::listener::Reply;
use super::walk::{Name, Target, Walk, kind, own_path};
use super::{Result, Supervisor, waiting};
use crate::linux::launch::table::Process;

/// Never the supervisor's own terminal, and never one of its children's descriptors.
const ALWAYS: OFlags = OFlags::NOCTTY.union(OFlags::CLOEXEC);
const TERMINAL_MAJOR: u32 = 5;
const CONTROLLING_TERMINAL: (u32, u32) = (TERMINAL_MAJOR, 0);
const TERMINAL_MASTER: (u32, u32) = (TERMINAL_MAJOR, 2);
const PSEUDO_TERMINAL_MAJOR: u32 = 136;

#[derive(Clone, Copy)]
struct Request {
    flags: OFlags,
    mode: Mode,
}

impl Request {
    fn writes(self) -> bool {
        self.flags.intersects(OFlags::WRONLY | OFlags::RDWR | OFlags::TRUNC)
    }

    fn reply(self, file: OwnedFd, mode: Mode) -> Reply {
        let may_be_run = self.writes() && mode.intersects(Mode::XUSR | Mode::XGRP | Mode::XOTH);
        Reply::File { file, close_on_exec: self.flags.contains(OFlags::CLOEXEC), may_be_run }
    }
}

impl Supervisor<'_> {
    /// `path` is the index of that argument.
    pub(super) fn open(
        &mut self,
        caller: &Caller,
        base: i32,
        path: usize,
        flags: i32,
        mode: u64,
    ) -> Result<Reply> {
        let request = Request {
            flags: OFlags::from_bits_retain(flags as u32),
            mode: Mode::from_raw_mode(mode as u32),
        };
        let path = caller.string(path)?;
        if request.flags.contains(OFlags::CREATE | OFlags::EXCL) {
            return self.create(&self.walk(caller).name(base, &path)?, request);
        }
        let follow = !request.flags.contains(OFlags::NOFOLLOW);
        let mut target = self.walk(caller).target(base, &path, follow)?;
        // Held, so that no other file can take its name once its links have been counted.
        if request.writes()
            && let Target::Name(name, Some(_)) = &target
            && self.judge.linked_folder(&name.path).is_some()
        {
            target = Target::Held(Walk::hold_target(target)?);
        }
        match target {
            Target::Name(name, None) if request.flags.contains(OFlags::CREATE) => {
                self.create(&name, request)
            }
            Target::Name(name, None) => {
                self.judge.note_blocked(&name.path);
                Err(Errno::NOENT)
            }
            Target::Name(name, Some(status)) => {
                self.judge.permit(&name.path, want(request, &status)?)?;
                let Name { folder, last, path } = name;
                let open = move |flags| {
                    rustix::fs::openat(&folder, &last, flags | OFlags::NOFOLLOW, request.mode)
                };
                self.open_existing(caller, Some(&path), &status, request, open)
            }
            Target::Held(held) => {
                self.judge.permit_open(
                    held.path.as_deref(),
                    &held.status,
                    want(request, &held.status)?,
                )?;
                let held = if request.writes() { self.unshared(held)? } else { held };
                let open = move |flags: OFlags| {
                    let flags = flags.difference(OFlags::NOFOLLOW);
                    rustix::fs::openat(CWD, own_path(&held.handle), flags, request.mode)
                };
                self.open_existing(caller, held.path.as_deref(), &held.status, request, open)
            }
        }
    }

    fn create(&self, name: &Name, request: Request) -> Result<Reply> {
        self.permit_new(name)?;
        self.perform(|| {
            let mut flags = request.flags | ALWAYS | OFlags::NOFOLLOW;
            // Another sandbox could move a hard link there first.
            if self.judge.linked_folder(&name.path).is_some() {
                flags |= OFlags::EXCL;
            }
            Ok(request.reply(
                rustix::fs::openat(&name.folder, &name.last, flags, request.mode)?,
                request.mode,
            ))
        })
    }

    fn open_existing(
        &mut self,
        caller: &Caller,
        path: Option<&Path>,
        status: &Stat,
        request: Request,
        open: impl Fn(OFlags) -> Result<OwnedFd> + Send + 'static,
    ) -> Result<Reply> {
        if self.plan.observes_files {
            return Ok(Reply::Continue);
        }
        let flags = request.flags.difference(OFlags::CREATE) | ALWAYS;
        let device = (rustix::fs::major(status.st_rdev), rustix::fs::minor(status.st_rdev));
        let file = match kind(status) {
            // It waits for the other end.
            FileType::Fifo
                if !flags.intersects(OFlags::NONBLOCK | OFlags::RDWR) && path.is_some() =>
            {
                let attempt = move || open(flags).map(|file| request.reply(file, Mode::empty()));
                return waiting::off_thread(&self.listener, caller, attempt);
            }
            FileType::CharacterDevice if device == CONTROLLING_TERMINAL => {
                open_terminal_of(caller, flags)?
            }
            FileType::CharacterDevice if device == TERMINAL_MASTER => {
                let master = open(flags)?;
                self.judge.adopt_terminal(&master)?;
                master
            }
            _ => open(flags)?,
        };
        // Where `/proc` is mounted a second time, nothing has kept the supervisor's own files out.
        let may_be_proc = rustix::fs::major(status.st_dev) == 0 && status.st_size == 0;
        if may_be_proc
            && path.is_some_and(|path| !path.starts_with("/proc"))
            && rustix::fs::fstatfs(&file)?.f_type == PROC_SUPER_MAGIC
        {
            return Err(Errno::ACCESS);
        }
        let is_file = kind(status) == FileType::RegularFile;
        Ok(request
            .reply(file, if is_file { Mode::from_raw_mode(status.st_mode) } else { Mode::empty() }))
    }
}

fn want(request: Request, status: &Stat) -> Result<Want> {
    let is_folder = kind(status) == FileType::Directory;
    let changes = request.writes() || request.flags.contains(OFlags::CREATE);
    if is_folder && changes && !request.flags.contains(OFlags::TMPFILE) {
        Err(Errno::ISDIR)
    } else if !is_folder && request.flags.contains(OFlags::DIRECTORY) {
        Err(Errno::NOTDIR)
    } else if request.writes() {
        Ok(Want::Write)
    } else {
        Ok(if is_folder { Want::List } else { Want::Read })
    }
}

/// `/dev/tty` is another device for each session.
fn open_terminal_of(caller: &Caller, flags: OFlags) -> Result<OwnedFd> {
    let me = Process::read(rustix::process::getpid().as_raw_pid());
    let (theirs, mine) = Process::read(caller.thread).zip(me).ok_or(Errno::SRCH)?;
    let device = theirs.terminal as rustix::fs::Dev;
    let path = match rustix::fs::major(device) {
        0 => return Err(Errno::NXIO),
        _ if theirs.session == mine.session => "/dev/tty".to_owned(),
        PSEUDO_TERMINAL_MAJOR => format!("/dev/pts/{}", rustix::fs::minor(device)),
        _ => return Err(Errno::NXIO),
    };
    rustix::fs::open(path, flags, Mode::empty())
}
