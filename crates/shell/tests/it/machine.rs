//! A machine that exists only as a table of files.

use std::collections::BTreeMap;
use std::io;

use pinfold_paths::{Convention, PathUri};
use pinfold_policy::{Access, Found, Identity, Kind, Origin, Policy, Rule};
use pinfold_shell::Shell;
use pinfold_shell::analysis::{Disk, Doubt, Entry, prove_safe};

pub struct Machine {
    workspace: PathUri,
    shell: &'static str,
    /// The fuzzer makes real files of them.
    pub entries: BTreeMap<PathUri, (Entry, &'static str)>,
    variables: Vec<(&'static str, &'static str)>,
}

impl Machine {
    pub fn posix() -> Self {
        let programs = "bash cat diff find git grep head ls rg sed sort uniq wc";
        let machine = Self::new(Convention::Posix, "/home/u/project", "/bin/bash");
        let add = |machine: Self, name| machine.file(&format!("/bin/{name}"), "");
        programs.split(' ').fold(machine, add).variable("PATH", "/bin").variable("HOME", "/home/u")
    }

    pub fn windows(shell: &'static str) -> Self {
        Self::new(Convention::Windows, r"C:\Users\u\project", shell)
            .file(shell, "")
            .file(r"C:\Tools\git.exe", "")
            .file(r"C:\Tools\rg.exe", "")
            .variable("Path", r"C:\Windows;C:\Tools")
            .variable("USERPROFILE", r"C:\Users\u")
    }

    /// `.env` and `../.ssh` are hidden, and `docs/keys` is a link to the latter.
    fn new(convention: Convention, workspace: &str, shell: &'static str) -> Self {
        let workspace = PathUri::from_spelling(convention, workspace).unwrap();
        let machine = Self { workspace, shell, entries: BTreeMap::new(), variables: Vec::new() };
        let files = [".env", "../.ssh/id", "../notes/todo", "a.txt", "src/lib.rs", "docs/guide.md"];
        files
            .into_iter()
            .fold(machine, |machine, file| machine.file(file, ""))
            .file(".git/config", "[core]\n\tbare = false\n[remote \"origin\"]\n\turl = ../origin\n")
            .link("docs/keys", "../../.ssh")
    }

    pub fn file(self, path: &str, content: &'static str) -> Self {
        self.with(path, Entry::File, content)
    }

    pub fn link(self, path: &str, text: &str) -> Self {
        self.with(path, Entry::Link(text.to_owned()), "")
    }

    fn with(mut self, path: &str, entry: Entry, content: &'static str) -> Self {
        let path = self.workspace.join(path).unwrap();
        self.entries.extend(path.ancestors().map(|folder| (folder, (Entry::Folder, ""))));
        self.entries.insert(path, (entry, content));
        self
    }

    pub fn variable(mut self, name: &'static str, value: &'static str) -> Self {
        self.variables.retain(|(other, _)| *other != name);
        self.variables.push((name, value));
        self
    }

    pub fn shell(self, shell: &'static str) -> Self {
        Self { shell, ..self.file(shell, "") }
    }

    pub fn judge_in(&self, folder: &str, line: &str) -> Result<(), Doubt> {
        let at = |path| self.workspace.join(path).unwrap();
        let rules = [
            (".", Access::Write, Origin::Workspace, Kind::Folder),
            ("/tmp", Access::Write, Origin::Temporary, Kind::Folder),
            (".git", Access::Read, Origin::Repository, Kind::Folder),
            (".env", Access::Deny, Origin::Dotenv, Kind::File),
            ("../.ssh", Access::Deny, Origin::Credentials, Kind::Folder),
        ];
        let rules = rules.into_iter().filter(|(path, ..)| self.entries.contains_key(&at(path)));
        let rules = rules.map(|(path, access, origin, kind)| {
            let found = Found::Present { kind, identity: Identity::default() };
            (at(path), Rule { access, origin, found })
        });
        let variables = self.variables.iter().map(|(name, value)| (name.into(), value.into()));
        let policy = Policy::from_rules(self.workspace.clone(), Access::Read, rules)
            .with_variables(variables.collect());
        prove_safe(&Shell { program: at(self.shell) }, line, &at(folder), &policy, self)
    }

    pub fn without(mut self, path: &str) -> Self {
        let path = self.workspace.join(path).unwrap();
        self.entries.retain(|other, _| !path.contains(other));
        self
    }

    #[track_caller]
    pub fn proves(&self, lines: &[&str]) {
        let doubted = lines.iter().filter_map(|line| Some((line, self.judge_in(".", line).err()?)));
        assert_eq!(doubted.collect::<Vec<_>>(), []);
    }

    /// Each line must be in doubt, for a reason that holds `reason`.
    #[track_caller]
    pub fn doubts(&self, reason: &str, lines: &[&str]) {
        let verdicts = lines.iter().map(|line| (line, self.judge_in(".", line)));
        let wrong = verdicts.filter(|(_, verdict)| {
            !verdict.as_ref().is_err_and(|doubt| doubt.to_string().contains(reason))
        });
        assert_eq!(wrong.collect::<Vec<_>>(), []);
    }

    /// Windows also knows `.env` by a short name.
    fn long(&self, path: &PathUri) -> PathUri {
        let short = self.workspace.join("ENV~1").unwrap();
        if *path == short { self.workspace.join(".env").unwrap() } else { path.clone() }
    }
}

impl Disk for Machine {
    fn entry(&self, path: &PathUri) -> io::Result<Entry> {
        assert!(!path.to_string().starts_with(r"\\"), "{path} was looked at");
        Ok(self.entries.get(&self.long(path)).map_or(Entry::Missing, |(entry, _)| entry.clone()))
    }

    fn names(&self, folder: &PathUri, _: usize) -> io::Result<Vec<String>> {
        let inside = self.entries.keys().filter(|path| path.parent().as_ref() == Some(folder));
        Ok(inside.map(|path| String::from_utf8_lossy(path.file_name().unwrap()).into()).collect())
    }

    fn read(&self, file: &PathUri, _: u64) -> io::Result<Vec<u8>> {
        Ok(self.entries[file].1.into())
    }

    fn true_spelling(&self, path: &PathUri) -> io::Result<PathUri> {
        Ok(self.long(path))
    }
}
