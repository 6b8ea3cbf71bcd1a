//! The ways in which `pinfold sandbox` is run.

use std::io::{self, Read};
use std::os::unix::process::CommandExt;
use std::process::{Child, Command, Stdio};
use std::thread;
use std::time::Instant;

use anyhow::{Result, bail, ensure};
use pinfold_testkit::Finish;
use rustix::process::{Pid, Signal};

use super::Stage;
use super::inventory::reap_orphans;

/// Leaves a child that is deaf to signals, an orphan in a session of its own, a connection, a file
/// in `/dev/shm` and a System V object. Then it says so, and waits for its input to end.
const UNTIDY: &str = "
    trap '' HUP INT TERM
    { exec 3<>/dev/tcp/127.0.0.1/$PORT; } 2>/dev/null
    sleep 600 &
    (setsid sleep 600 &)
    : >/dev/shm/left-$$-$RANDOM && ipcmk --shmem 1 >/dev/null || exit
    printf +; read; exit 0";

#[derive(Clone, Copy, PartialEq)]
pub enum Ending {
    ByItself,
    Killed,
}

pub fn plain(stage: &Stage, count: usize) -> Result<()> {
    (0..count).try_for_each(|_| alone(stage.sandbox(&[]).arg("/bin/true")))
}

pub fn untidy(stage: &Stage, count: usize) -> Result<()> {
    (0..count).try_for_each(|number| alone(&mut untidy_command(stage, number)))
}

/// At any moment from the start of pinfold to the end of its clean-up.
pub fn killed(stage: &Stage, count: usize) -> Result<()> {
    let mut random = fastrand::Rng::with_seed(1);
    let start = Instant::now();
    untidy(stage, 3)?;
    let whole_run = start.elapsed() / 3;
    for number in 0..count {
        let child = untidy_command(stage, number).spawn()?;
        thread::sleep(whole_run.mul_f64(random.f64()));
        kill(child, number)?;
        reap_orphans();
    }
    Ok(())
}

/// None ends until all of them stand.
pub fn together(stage: &Stage, count: usize, ending: Ending) -> Result<()> {
    let (input, release) = io::pipe()?;
    let start = |number| untidy_command(stage, number).stdin(input.try_clone()?).spawn();
    let mut children = (0..count).map(start).collect::<io::Result<Vec<_>>>()?;
    let stands =
        |child: &mut Child| child.stdout.as_mut().is_some_and(|it| it.read_exact(&mut [0]).is_ok());
    if let Some(index) = children.iter_mut().position(|child| !stands(child)) {
        bail!("one did not start: {:?}", children.swap_remove(index).finish());
    }
    if ending == Ending::Killed {
        return children.into_iter().enumerate().try_for_each(|(number, it)| kill(it, number));
    }
    drop(release);
    children.into_iter().try_for_each(succeeds)
}

/// Its grant is of a missing folder, which pinfold has to make and to remove again.
fn untidy_command(stage: &Stage, number: usize) -> Command {
    let mut command = stage.sandbox(&["--write", &format!("../notes/missing-{number}")]);
    command.args(["bash", "-c", UNTIDY]).process_group(0).stdin(Stdio::null());
    command
}

fn alone(command: &mut Command) -> Result<()> {
    succeeds(command.spawn()?)?;
    reap_orphans();
    Ok(())
}

fn succeeds(child: Child) -> Result<()> {
    let run = child.finish();
    ensure!(run.status.success() && run.err.is_empty(), "one failed: {run:?}");
    Ok(())
}

/// By turns pinfold alone, and its whole process group.
fn kill(mut child: Child, number: usize) -> Result<()> {
    let pid = Pid::from_child(&child);
    if number.is_multiple_of(2) {
        rustix::process::kill_process(pid, Signal::KILL)?;
    } else {
        rustix::process::kill_process_group(pid, Signal::KILL)?;
    }
    child.wait()?;
    Ok(())
}
