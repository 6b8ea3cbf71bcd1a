//! The hooks and settings through which git would run the workspace's code.

use std::fs;
use std::path::{Path, PathBuf};

use super::{Check, Checked, Withheld};
use crate::environment::matches_any;
use crate::git::{Repository, Settings, UserConfig};

/// The hooks that a plain call can set off.
#[rustfmt::skip]
const HOOKS: &[&str] = &[
    "commit-msg", "post-checkout", "post-commit", "post-index-change", "post-merge", "post-rewrite",
    "pre-commit", "pre-merge-commit", "prepare-commit-msg", "reference-transaction",
];

/// Settings whose commands work on the project's files. Such a tool, a formatter say, usually loads
/// the project's own plug-ins, so only [`SELF_CONTAINED`] ones pass.
#[rustfmt::skip]
const PROJECT_COMMANDS: &[&str] = &[
    "core.fsmonitor", "filter.clean", "filter.process", "filter.smudge", "hook.command",
    "lfs.clean", "lfs.path", "lfs.smudge", "merge.driver", "trailer.cmd", "trailer.command",
];
#[rustfmt::skip]
const SELF_CONTAINED: &[&str] =
    &["0", "1", "cat", "false", "git-crypt", "git-lfs", "mergiraf", "no", "off", "on", "true", "yes"];

/// Settings and variables that name one of the user's own tools.
#[rustfmt::skip]
const USER_COMMANDS: &[&str] = &[
    "core.alternaterefscommand", "core.askpass", "core.sshcommand", "diff.command", "diff.external",
    "diff.textconv", "gpg.defaultkeycommand", "gpg.program", "GIT_ASKPASS", "GIT_EXTERNAL_DIFF",
    "GIT_SSH", "GIT_SSH_COMMAND", "SSH_ASKPASS",
];
const INTERACTIVE_COMMANDS: &[&str] = &[
    "core.editor",
    "core.pager",
    "pager.*",
    "EDITOR",
    "GIT_EDITOR",
    "GIT_PAGER",
    "PAGER",
    "VISUAL",
];
/// These find code in the working folder without being given its path.
#[rustfmt::skip]
const RUNNERS: &[&str] = &[
    "bun", "bundle", "bunx", "cargo", "deno", "direnv", "go", "just", "make", "mise", "nix", "node",
    "npm", "npx", "pipenv", "pnpm", "poetry", "python*", "uv", "yarn",
];
const MAX_VARIABLE_SETTINGS: usize = 1024;

impl Check<'_> {
    pub(super) fn settings(&mut self, repository: &Repository) -> Checked {
        let home = self.variable("HOME").map(PathBuf::from);
        let mut files = UserConfig::places(home.as_deref(), &|name| self.variable(name));
        files.extend(repository.config_files());
        let mut commands = self.commands_in_variables()?;
        let settings = Settings::read_each(&files, home.as_deref(), |name, value| {
            commands.push((name, String::from_utf8_lossy(value).into_owned()));
        });
        let settings = settings.map_err(Withheld::because)?;
        // Those that exist are read-only, but a checkout could bring in one that does not.
        let hooks_paths = settings.hooks_paths.iter().map(|path| repository.work_tree.join(path));
        let hook_folders: Vec<_> =
            hooks_paths.chain([repository.common_dir.join("hooks")]).collect();
        files.extend(settings.included);
        files.extend(home.as_ref().map(|home| home.join(".zshenv")));
        if let Some(path) = files.iter().chain(&hook_folders).find(|it| self.is_editable(it)) {
            return Err(Withheld::about(path, "decides what runs, and commands can write it"));
        }
        let mut hooks = hook_folders.iter().flat_map(|it| HOOKS.iter().map(|name| it.join(name)));
        if let Some(hook) = hooks.find(|hook| self.may_run(hook)) {
            return Err(Withheld::about(hook, "is a hook, and may run the workspace's code"));
        }
        for (name, command) in commands {
            if self.runs_workspace_code(&name, &command, &repository.work_tree, home.as_deref()) {
                return Err(Withheld::about(name, "may make git run the workspace's code"));
            }
        }
        Ok(())
    }

    /// Every variable, and the settings that are given as `GIT_CONFIG_KEY_n` and `GIT_CONFIG_VALUE_n`.
    fn commands_in_variables(&self) -> Checked<Vec<(String, String)>> {
        let text = |it: &std::ffi::OsStr| it.to_string_lossy().into_owned();
        let mut commands: Vec<_> =
            self.usual.variables.iter().map(|(name, value)| (text(name), text(value))).collect();
        for number in 0..MAX_VARIABLE_SETTINGS {
            let Some(key) = self.variable(&format!("GIT_CONFIG_KEY_{number}")) else { break };
            let key = text(&key).to_ascii_lowercase();
            let (section, name) =
                key.split('.').next().zip(key.rsplit('.').next()).unwrap_or_default();
            if section.starts_with("include") || name == "hookspath" {
                return Err(Withheld::about(
                    key,
                    "is set by a variable, and changes what git does",
                ));
            }
            let value = self.variable(&format!("GIT_CONFIG_VALUE_{number}")).unwrap_or_default();
            commands.push((format!("{section}.{name}"), text(&value)));
        }
        Ok(commands)
    }

    fn may_run(&mut self, hook: &Path) -> bool {
        match fs::metadata(hook) {
            #[cfg(unix)]
            Ok(found) => std::os::unix::fs::MetadataExt::mode(&found) & 0o111 != 0,
            #[cfg(not(unix))]
            Ok(_) => true,
            // A checkout could supply a link's missing target.
            Err(_) => hook.is_symlink() && self.is_editable(hook),
        }
    }

    /// The user wrote `command`, so this looks for the usual ways and not for a disguise.
    fn runs_workspace_code(
        &mut self,
        name: &str,
        command: &str,
        work_tree: &Path,
        home: Option<&Path>,
    ) -> bool {
        let listed = |names| matches_any(names, name.as_ref());
        let is_users =
            listed(USER_COMMANDS) || listed(INTERACTIVE_COMMANDS) && !self.calls.is_unattended;
        if !is_users && !listed(PROJECT_COMMANDS) {
            return false;
        }
        let unquoted = command.replace(['"', '\''], "");
        let is_named =
            |word: &str, names| matches_any(names, Path::new(word).file_name().unwrap_or_default());
        let mut words = unquoted.split(|c: char| c.is_whitespace() || "|;&()<>=".contains(c));
        let program = unquoted.split_whitespace().next();
        if !is_users
            && (command.contains(['|', ';', '&'])
                || program.is_some_and(|program| !is_named(program, SELF_CONTAINED)))
        {
            return true;
        }
        let is_script = |word: &str| Some(word) != program && work_tree.join(word).is_file();
        command.contains('`')
            || words.any(|word| {
                let at_home = ["~/", "$HOME/"].iter().find_map(|start| word.strip_prefix(start));
                match at_home.zip(home) {
                    Some((rest, home)) => self.is_editable(&home.join(rest)),
                    None if word.contains('$') || is_named(word, RUNNERS) => true,
                    None if word.starts_with('/') && !Path::new(word).exists() => false,
                    None if word.starts_with('.')
                        || Some(word) == program && word.contains('/') =>
                    {
                        self.is_editable(&work_tree.join(word))
                    }
                    None => is_script(word) && self.is_editable(&work_tree.join(word)),
                }
            })
    }
}
