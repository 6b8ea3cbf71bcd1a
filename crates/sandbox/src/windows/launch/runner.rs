//! The elevated level's way into the sandbox's account.
//!
//! Without privileges, a process can only pass on its own token. So pinfold logs on as the account
//! and runs itself there, to restrict that token and create the command. The runner is not
//! restricted, so it is ended before the command's first instruction.

use std::io::{self, BufRead, BufReader, Write};
use std::os::windows::io::{AsHandle, AsRawHandle, OwnedHandle, RawHandle};
use std::path::Path;
use std::sync::mpsc;
use std::time::Duration;
use std::{ptr, thread};

use pinfold_process::win32::{self, CommandLine, Job, check};
use serde::Serialize;
use serde::de::DeserializeOwned;
use windows_sys::Win32::Foundation::{
    DUPLICATE_SAME_ACCESS, DuplicateHandle, FALSE, HANDLE_FLAG_INHERIT, SetHandleInformation,
};
use windows_sys::Win32::System::Console::FreeConsole;
use windows_sys::Win32::System::Threading::{
    CREATE_NO_WINDOW, CREATE_SUSPENDED, CreateProcessWithLogonW, GetCurrentProcess,
    PROCESS_INFORMATION, STARTF_USESHOWWINDOW, STARTF_USESTDHANDLES, STARTUPINFOW,
    TerminateProcess,
};

use super::create::{Child, Fault, Request};
use super::security::Descriptor;
use super::state::State;
use super::{Step, own, passwords, token};
use crate::windows::identity::Account;
use crate::windows::plan::token::Token;

pub(super) const ARGUMENT: &str = "--pinfold-runner";
/// For a process of pinfold's own, which a busy machine's virus scanner may hold up.
pub(super) const PATIENCE: Duration = Duration::from_secs(60);

/// Handles travel as their values in the runner. Here they are the command's three streams.
type Question = (Request, [usize; 3]);
/// The command's process, thread and job.
type Answer = Result<[usize; 3], Fault>;

/// As [`Request::create`], but as `account`.
pub(super) fn create(
    pinfold: &Path,
    token: &Token,
    account: Account,
    request: Request,
    stdio: &[OwnedHandle; 3],
) -> Result<(Job, Child), Fault> {
    let (input, questions) = io::pipe().step("open a pipe to the runner")?;
    let (answers, output) = io::pipe().step("open a pipe from the runner")?;
    let job = Job::new().step("make a job")?;
    let confinement = request.confinement.as_ref().filter(|_| token.leaves_session());
    let desktop = confinement.map(|confinement| confinement.desktop.as_str());
    let runner = log_on(pinfold, account, desktop, [input.into(), output.into()]);
    let runner = runner.step("log on as the sandbox's account")?;
    let sealed = Descriptor::parse(&token.object_list(None))
        .and_then(|list| list.apply_to(&runner.process).and(list.apply_to(&runner.thread)));
    // Also after a failure, since only the job would end it.
    let adopted = job.adopt(runner.process.as_handle(), runner.thread.as_handle());
    sealed.and(adopted).step("start the runner")?;
    converse(&runner, request, stdio, questions, answers).map(|child| (job, child))
}

/// Has the runner create the command, takes over its handles, and ends the runner.
fn converse(
    runner: &Child,
    request: Request,
    stdio: &[OwnedHandle; 3],
    mut questions: io::PipeWriter,
    answers: io::PipeReader,
) -> Result<Child, Fault> {
    // SAFETY: the call cannot fail, and its handle needs no closing.
    let (here, there) = (unsafe { GetCurrentProcess() }, runner.process.as_raw_handle());
    let mut streams = [0; 3];
    for (stream, handle) in streams.iter_mut().zip(stdio) {
        *stream = duplicate(here, handle.as_raw_handle(), there).step("reach the runner")?.addr();
    }
    let (sender, receiver) = mpsc::channel();
    let exchange = move || {
        let question: Question = (request, streams);
        let answer =
            send(&mut questions, &question).and_then(|()| receive(&mut BufReader::new(answers)));
        // The runner leaves when its input closes, so the pipe has to outlast this thread.
        _ = sender.send((answer, questions));
    };
    thread::Builder::new().spawn(exchange).step("reach the runner")?;
    let exchanged = receiver.recv_timeout(PATIENCE).map_err(|_| io::ErrorKind::TimedOut.into());
    let (answer, _questions): (io::Result<Answer>, _) = exchanged.step("hear from the runner")?;

    let [process, thread, job] = answer.step("hear from the runner")??.map(|value| {
        // SAFETY: the copy is new.
        let copy = duplicate(there, value as RawHandle, here).and_then(|copy| unsafe { own(copy) });
        copy.step("take the command over from the runner")
    });
    let child = Child { process: process?, thread: thread?, _job: Some(job?) };
    // SAFETY: the handle is open.
    check(unsafe { TerminateProcess(there, 0) }).step("end the runner")?;
    runner.wait(Some(PATIENCE)).ok_or(io::ErrorKind::TimedOut.into()).step("end the runner")?;
    Ok(child)
}

/// Starts the runner suspended. It loads no profile, and so makes none, and gets none of the
/// user's variables. With no `desktop` it starts on this one, which Windows opens to the account.
fn log_on(
    pinfold: &Path,
    account: Account,
    desktop: Option<&str>,
    pipes: [OwnedHandle; 2],
) -> io::Result<Child> {
    token::close_own_process()?;
    let (state, windows) = (State::locate()?, win32::windows_folder()?);
    let name = win32::terminated(state.installation()?.account(account))?;
    let password =
        win32::terminated(passwords::unseal(state.journal()?.sealed_password(account))?)?;
    let (this_machine, folder) = (win32::terminated(".")?, win32::terminated(&windows)?);
    let mut command = CommandLine::new(pinfold, &[ARGUMENT], &windows)?;
    let [input, output] = pipes.each_ref().map(AsRawHandle::as_raw_handle);
    let mut desktop = desktop.map(win32::terminated).transpose()?;
    let startup = STARTUPINFOW {
        cb: size_of::<STARTUPINFOW>() as u32,
        lpDesktop: desktop.as_mut().map_or(ptr::null_mut(), Vec::as_mut_ptr),
        // With `wShowWindow` at zero, the console that this call always makes is hidden.
        dwFlags: STARTF_USESTDHANDLES | STARTF_USESHOWWINDOW,
        hStdInput: input,
        hStdOutput: output,
        hStdError: output,
        ..Default::default()
    };
    let mut created = PROCESS_INFORMATION::default();
    // SAFETY: the handles are open, the strings end in NUL, the line is writable, and the handles
    // that come back are new.
    unsafe {
        check(SetHandleInformation(input, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT))?;
        check(SetHandleInformation(output, HANDLE_FLAG_INHERIT, HANDLE_FLAG_INHERIT))?;
        check(CreateProcessWithLogonW(
            name.as_ptr(),
            this_machine.as_ptr(),
            password.as_ptr(),
            0,
            command.application.as_ptr(),
            command.line.as_mut_ptr(),
            CREATE_SUSPENDED | CREATE_NO_WINDOW,
            ptr::null(),
            folder.as_ptr(),
            &startup,
            &mut created,
        ))?;
        Child::take(created)
    }
}

/// The runner's side.
pub(super) fn serve() -> io::Result<()> {
    // Its console's host has its token too, and ends with this.
    // SAFETY: its own streams are pipes.
    unsafe { FreeConsole() };
    let mut input = io::stdin().lock();
    let (request, streams): Question = receive(&mut input)?;
    let confinement = request.confinement.as_ref().ok_or(io::ErrorKind::InvalidInput)?;
    let out_of_reach = Descriptor::parse(&confinement.token.object_list(None))?;
    token::set_default_list(&token::own_token()?, &out_of_reach)?;

    // SAFETY: they were duplicated into this process for it to own.
    let [stdin, stdout, stderr] = streams.map(|value| unsafe { own(value as RawHandle) });
    let created = request.create(&[stdin?, stdout?, stderr?]);
    let values = created.as_ref().map(|(job, child)| {
        [child.process.as_handle(), child.thread.as_handle(), job.as_handle()]
            .map(|handle| handle.as_raw_handle().addr())
    });
    send(&mut io::stdout(), &values)?;
    input.fill_buf().map(drop)
}

fn duplicate(from: RawHandle, handle: RawHandle, to: RawHandle) -> io::Result<RawHandle> {
    let mut copy = ptr::null_mut();
    // SAFETY: both processes' handles are open, and a bad value is only an error.
    check(unsafe {
        DuplicateHandle(from, handle, to, &mut copy, 0, FALSE, DUPLICATE_SAME_ACCESS)
    })?;
    Ok(copy)
}

/// Writes one line of JSON.
pub(super) fn send(to: &mut impl Write, message: &impl Serialize) -> io::Result<()> {
    to.write_all((serde_json::to_string(message)? + "\n").as_bytes())?;
    to.flush()
}

pub(super) fn receive<T: DeserializeOwned>(from: &mut impl BufRead) -> io::Result<T> {
    let mut line = String::new();
    match from.read_line(&mut line)? {
        0 => Err(io::Error::new(io::ErrorKind::UnexpectedEof, "the other process ended")),
        _ => Ok(serde_json::from_str(&line)?),
    }
}
