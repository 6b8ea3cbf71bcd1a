//! The system's store of secrets. Names and values are hex, so nothing needs quoting.

const SERVICE: &str = "pinfold";

/// An error ends a sentence such as "it went to a file, since ...".
pub(super) trait Keyring {
    fn set(&self, item: &str, value: &str) -> Result<(), String>;
    fn get(&self, item: &str) -> Result<String, String>;
    fn delete(&self, item: &str) -> Result<(), String>;
}

pub(super) struct System;

/// The Secret Service, through libsecret's program: a static binary cannot load the library.
#[cfg(all(unix, not(target_os = "macos")))]
mod secret_service {
    use std::path::Path;

    use super::{Keyring, SERVICE, System, program};

    /// Not `PATH`, which may lead to a folder that a sandboxed command can write.
    const FOLDERS: [&str; 4] = ["/usr/bin", "/bin", "/usr/local/bin", "/run/current-system/sw/bin"];

    fn secret_tool(verb: &[&str], item: &str, input: &str) -> Result<String, String> {
        let is_set = |name| std::env::var_os(name).is_some_and(|value| !value.is_empty());
        // Without either, libsecret would start a bus of its own and leave it running.
        if !is_set("DBUS_SESSION_BUS_ADDRESS") && !is_set("XDG_RUNTIME_DIR") {
            return Err("there is no desktop session with a keyring".to_owned());
        }
        let mut places = FOLDERS.iter().map(|folder| Path::new(folder).join("secret-tool"));
        let missing = "the keyring needs secret-tool (from libsecret), which is not installed";
        let path = places.find(|path| path.is_file()).ok_or(missing)?;
        program::run(&path, &[verb, &["service", SERVICE, "account", item]].concat(), input)
    }

    impl Keyring for System {
        fn set(&self, item: &str, value: &str) -> Result<(), String> {
            secret_tool(&["store", "--label=pinfold API key"], item, value).map(drop)
        }

        fn get(&self, item: &str) -> Result<String, String> {
            secret_tool(&["lookup"], item, "")
        }

        fn delete(&self, item: &str) -> Result<(), String> {
            secret_tool(&["clear"], item, "").map(drop)
        }
    }
}

/// Through Apple's program, since the keychain would ask again for each new build of pinfold.
#[cfg(target_os = "macos")]
mod keychain {
    use super::{Keyring, SERVICE, System, program};

    fn security(arguments: &[&str], input: &str) -> Result<String, String> {
        program::run("/usr/bin/security".as_ref(), arguments, input)
    }

    impl Keyring for System {
        fn set(&self, item: &str, value: &str) -> Result<(), String> {
            // Read from its input, the command stays out of the list of processes.
            let command = format!("add-generic-password -s {SERVICE} -a {item} -w {value}\n");
            security(&["-i"], &command).map(drop)
        }

        fn get(&self, item: &str) -> Result<String, String> {
            security(&["find-generic-password", "-s", SERVICE, "-a", item, "-w"], "")
        }

        fn delete(&self, item: &str) -> Result<(), String> {
            security(&["delete-generic-password", "-s", SERVICE, "-a", item], "").map(drop)
        }
    }
}

#[cfg(windows)]
mod credential_manager {
    use keyring_core::api::CredentialStoreApi;
    use keyring_core::{Entry, Result as Outcome};
    use windows_native_keyring_store::Store;

    use super::{Keyring, SERVICE, System};

    fn with<T>(item: &str, act: impl FnOnce(Entry) -> Outcome<T>) -> Result<T, String> {
        let entry = Store::new().and_then(|store| store.build(SERVICE, item, None));
        entry.and_then(act).map_err(|error| format!("the Credential Manager failed: {error}"))
    }

    impl Keyring for System {
        fn set(&self, item: &str, value: &str) -> Result<(), String> {
            with(item, |entry| entry.set_secret(value.as_bytes()))
        }

        fn get(&self, item: &str) -> Result<String, String> {
            let value = with(item, |entry| entry.get_secret())?;
            Ok(String::from_utf8_lossy(&value).into_owned())
        }

        fn delete(&self, item: &str) -> Result<(), String> {
            with(item, |entry| entry.delete_credential())
        }
    }
}

#[cfg(unix)]
pub(super) mod program {
    use std::io::{self, Read, Write};
    use std::path::Path;
    use std::process::{Command, Stdio};
    use std::sync::mpsc;
    use std::thread;
    use std::time::Duration;

    use crate::error::printable;

    /// Time enough to answer a prompt that unlocks the keyring.
    const PATIENCE: Duration = Duration::from_secs(60);
    const MAX_OUTPUT_BYTES: u64 = 8192;

    /// What the program printed, if it succeeded.
    pub fn run(program: &Path, arguments: &[&str], input: &str) -> Result<String, String> {
        let mut command = Command::new(program);
        command.args(arguments).stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let failed = |cause: io::Error| format!("{} failed: {cause}", program.display());
        let mut child = command.spawn().map_err(failed)?;
        // It fits the pipe. A program that does not read it fails, and says why.
        let _ = child.stdin.take().map(|mut stdin| stdin.write_all(input.as_bytes()));
        let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
        let (sender, printed) = mpsc::channel();
        thread::spawn(move || sender.send((text(stdout), text(stderr))));
        let printed = printed.recv_timeout(PATIENCE).inspect_err(|_| drop(child.kill()));
        let status = child.wait().map_err(failed)?;
        match printed {
            Ok((output, _)) if status.success() => Ok(output),
            Ok((_, said)) if said.is_empty() => Err("the keyring has no such entry".to_owned()),
            Ok((_, said)) => Err(format!("the keyring failed ({})", printable(said))),
            Err(_) => Err(format!("the keyring did not answer in {PATIENCE:?}")),
        }
    }

    fn text(pipe: Option<impl Read>) -> String {
        let mut bytes = Vec::new();
        let _ = pipe.map(|pipe| pipe.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes));
        String::from_utf8_lossy(&bytes).trim().to_owned()
    }
}
