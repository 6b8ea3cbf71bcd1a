//! Opens the link in the user's browser.
//!
//! Other processes can read a command line, so the browser is given a file that leads to the link.
//! It lies in pinfold's home, which is hidden from commands.

use std::ffi::OsString;
use std::io::{self, Write};
use std::path::Path;
use std::process::{Command, Stdio};

use tempfile::TempPath;

/// The file is removed when the result is dropped.
pub(super) fn open(link: &str) -> io::Result<TempPath> {
    let home = pinfold_policy::pinfold_home().ok_or(io::Error::other("pinfold has no home"))?;
    pinfold_policy::create_private_folder(&home)?;
    let mut note = tempfile::Builder::new().prefix("open-").suffix(".html").tempfile_in(&home)?;
    write!(
        note,
        r#"<!doctype html><meta http-equiv="refresh" content="0;url={link}"><title>pinfold</title>"#
    )?;
    let note = note.into_temp_path();

    let opener = opener();
    let mut command = Command::new(&opener);
    command.arg(&note).current_dir(&home);
    command.stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null());
    // The browser is the user's, and Ctrl-C here must not close it.
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let failed = |cause| io::Error::other(format!("{}: {cause}", opener.display()));
    let mut child = command.spawn().map_err(failed)?;
    std::thread::Builder::new().spawn(move || child.wait())?;
    Ok(note)
}

fn opener() -> OsString {
    let usual = match std::env::consts::OS {
        "macos" => "/usr/bin/open",
        "windows" => "explorer.exe",
        // `PATH` may lead into a workspace, as a Python environment's does.
        _ if Path::new("/usr/bin/xdg-open").exists() => "/usr/bin/xdg-open",
        _ => "xdg-open",
    };
    std::env::var_os("BROWSER").filter(|name| !name.is_empty()).unwrap_or(usual.into())
}
