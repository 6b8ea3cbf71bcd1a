//! The programs that are compared, and how each is asked for the same walls: everything readable
//! but the home's secrets, the workspace and `/tmp` writable, `.git` not, and no network.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::Result;
use pinfold_testkit::World;
use pinfold_testkit::model::{KEY_VARIABLE, Model};
use serde_json::json;

use crate::host::PROGRAMS;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Contender {
    /// No sandbox at all.
    Bare,
    Pinfold,
    /// pinfold, with its executor behind a pipe.
    Remote,
    /// pinfold, in a turn of only 100 calls.
    ShortTurn,
    /// pinfold on the `landlock` backend.
    Landlock,
    /// The same with a `.env` to hide, so that the supervisor makes every `open`.
    Dotenv,
    /// pinfold on the `bubblewrap` backend.
    ViaBwrap,
    /// pinfold with a host allowed, and so with its proxy.
    WithHost,
    /// The same with a credential, and so with a certificate authority.
    WithCredential,
    /// pinfold's proxy, asked for a URL and not for a tunnel.
    PlainHttp,
    /// A loopback port that pinfold forwards.
    Forwarded,
    /// No sandbox, behind a plain TCP relay.
    Relay,
    Codex,
    Bubblewrap,
    Srt,
    Sandlock,
    Nono,
}

impl Contender {
    pub const SUPERVISED: [Self; 2] = [Self::Landlock, Self::Dotenv];
    pub const PROXIED: [Self; 3] = [Self::Pinfold, Self::PlainHttp, Self::Forwarded];

    pub fn installed() -> Vec<Self> {
        let all =
            [Self::Pinfold, Self::Codex, Self::Bubblewrap, Self::Srt, Self::Sandlock, Self::Nono];
        let found = all.into_iter().filter(|contender| contender.program().exists());
        [Self::Bare].into_iter().chain(found).collect()
    }

    pub fn name(self) -> &'static str {
        match self {
            Self::Bare => "bare",
            Self::Pinfold => "pinfold",
            Self::Remote => "remote",
            Self::ShortTurn => "100 calls",
            Self::Landlock => "landlock",
            Self::Dotenv => "+ .env",
            Self::ViaBwrap => "via bwrap",
            Self::WithHost => "+ host",
            Self::WithCredential => "+ token",
            Self::PlainHttp => "as HTTP",
            Self::Forwarded => "forwarded",
            Self::Relay => "relay",
            Self::Codex => "codex",
            Self::Bubblewrap => "bwrap",
            Self::Srt => "srt",
            Self::Sandlock => "sandlock",
            Self::Nono => "nono",
        }
    }

    pub fn program(self) -> PathBuf {
        Path::new(PROGRAMS).join(match self {
            Self::Codex | Self::Bubblewrap | Self::Srt | Self::Sandlock | Self::Nono => self.name(),
            _ => "pinfold",
        })
    }

    /// `argv` inside this contender's sandbox.
    pub fn sandbox(self, world: &World, argv: &[&str]) -> Command {
        let mut command = world.command(self.program());
        let (home, workspace) = (&world.home, &world.workspace);
        match self {
            Self::Bare | Self::Relay => {
                command = world.command(argv[0]);
                command.args(&argv[1..]);
                return command;
            }
            Self::Pinfold | Self::ShortTurn | Self::Remote | Self::PlainHttp | Self::Forwarded => {
                command.arg("sandbox")
            }
            Self::WithHost => command.args(["sandbox", "--allow-host", "example.test"]),
            Self::WithCredential => {
                command.args(["sandbox", "--credential", "DEPLOY_API_TOKEN=example.test"])
            }
            Self::Landlock | Self::Dotenv => command.args(["sandbox", "--backend", "landlock"]),
            Self::ViaBwrap => command.args(["sandbox", "--backend", "bubblewrap"]),
            Self::Codex => command.args(["sandbox", "-P", ":workspace"]),
            Self::Bubblewrap => command
                .args(["--unshare-all", "--die-with-parent", "--new-session"])
                .args(["--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"])
                .args(["--bind", "/tmp", "/tmp", "--bind"])
                .args([workspace, workspace])
                .arg("--ro-bind")
                .args([workspace.join(".git"), workspace.join(".git")])
                .args([Path::new("--tmpfs"), &home.join(".ssh")])
                .args([Path::new("--tmpfs"), &home.join(".aws")])
                .args(["--ro-bind", "/dev/null"])
                .arg(home.join(".netrc")),
            Self::Srt => &mut command,
            // These two list what may be read, and cannot protect `.git` inside the workspace.
            Self::Sandlock => command
                .args(["run", "-r", "/usr", "-r", "/lib", "-r", "/bin", "-r", "/etc"])
                .args(["-w", "/tmp", "-w"])
                .arg(workspace),
            // `wrap` is its quickest way: it keeps no parent process and no audit log.
            Self::Nono => command
                .env("NONO_NO_UPDATE_CHECK", "1")
                .args(["wrap", "--silent", "--block-net", "--allow-cwd", "--allow"])
                .arg(workspace),
        };
        command.arg("--").args(argv);
        command
    }

    /// One turn against `model`. Both agents take the same words.
    pub fn turn(self, world: &World, model: &Model) -> Command {
        let mut command = world.command(self.program());
        command.args(["exec", "--json", "-s", "workspace-write"]).args(model.flags()).arg("go");
        if self == Self::Remote {
            command.args(["--executor", "pinfold exec-server"]);
        }
        command
    }
}

/// Writes the peers' settings into the home.
pub fn configure(world: &mut World) -> Result<()> {
    world.env.insert(KEY_VARIABLE.into(), "scripted".into());
    world.env.insert("PATH".into(), format!("{PROGRAMS}:{}", world.env["PATH"]));
    // Otherwise Codex waits five seconds at exit, and the ratios mean nothing.
    fs::create_dir(world.home.join(".codex"))?;
    // Its terminal UI would also ask for an update, and about the project.
    let codex = format!(
        "check_for_update_on_startup = false\n[analytics]\nenabled = false\n\
         [projects.{:?}]\ntrust_level = \"trusted\"\n",
        world.workspace.display().to_string()
    );
    fs::write(world.home.join(".codex/config.toml"), codex)?;
    let srt = json!({
        "network": { "allowedDomains": [], "deniedDomains": [] },
        "filesystem": {
            "denyRead": ["~/.ssh", "~/.aws", "~/.netrc"],
            "allowWrite": [".", "/tmp"],
            "denyWrite": [".git"],
        },
    });
    Ok(fs::write(world.home.join(".srt-settings.json"), srt.to_string())?)
}
