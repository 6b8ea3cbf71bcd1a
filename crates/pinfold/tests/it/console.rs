//! The terminal UI on a Windows console. The test starts this binary again, to play the shell.

use std::fs::{self, File};
use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, io};

use crossterm_winapi::{ConsoleMode, Handle};
use pinfold_process::{Exit, Launch, Process, Status, TerminalSize};
use pinfold_testkit::model::{KEY_VARIABLE, Model};
use pinfold_testkit::{World, eventually};

use crate::PINFOLD;

/// Holds the UI's flags, for the shell.
const FLAGS: &str = "PINFOLD_TEST_FLAGS";
const PATIENCE: Duration = Duration::from_secs(60);

/// Starts the UI, and kills it once there is a file `kill`.
fn shell_gets_its_modes_back(flags: &str) -> io::Result<bool> {
    let console = [Handle::current_in_handle()?, Handle::current_out_handle()?];
    let modes = || console.clone().map(|handle| ConsoleMode::from(handle).mode().unwrap());
    let usual = modes();
    // Wine gives a program on a pseudoconsole no standard handles.
    let open = |name| File::options().read(true).write(true).open(name);
    let mut ui = Command::new(PINFOLD);
    let mut ui = ui.args(flags.lines()).stdin(open("CONIN$")?).stdout(open("CONOUT$")?).spawn()?;
    while !eventually(|| Path::new("kill").exists()) {}
    let was_taken = modes() != usual;
    ui.kill().and_then(|()| ui.wait())?;
    Ok(was_taken && eventually(|| modes() == usual))
}

#[test]
fn a_killed_ui_leaves_the_consoles_modes_as_they_were() {
    if let Ok(flags) = env::var(FLAGS) {
        process::exit(if shell_gets_its_modes_back(&flags).unwrap() { 7 } else { 1 });
    }
    let (mut world, model) = (World::new(PINFOLD), Model::start([]));
    world.env.insert(KEY_VARIABLE.into(), "key".into());
    world.env.insert(FLAGS.into(), model.flags().join("\n"));
    let test = std::thread::current().name().unwrap().to_owned();
    let shell = Process::spawn(&Launch {
        program: env::current_exe().unwrap(),
        arguments: vec!["--exact".into(), test],
        folder: world.workspace.clone(),
        variables: world.env.iter().map(|(name, value)| (name.into(), value.into())).collect(),
        terminal: Some(TerminalSize::default()),
        time_limit: Some(PATIENCE),
        ..Launch::default()
    })
    .unwrap();

    // The second key is shown by a frame after the one that provides for a kill.
    for key in ["%", "&"] {
        let mut shown = String::new();
        while !shown.contains(key) {
            shell.write(key).unwrap();
            let (output, status) = shell.collect(Duration::from_millis(200), 10_000);
            shown += &output.to_string();
            assert_eq!(status, Status::Running, "{shown}");
        }
    }
    fs::write(world.workspace.join("kill"), "").unwrap();
    assert_eq!(shell.collect(PATIENCE, 10_000).1, Status::Ended(Exit::Code(7)));
}
