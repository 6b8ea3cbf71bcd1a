//! The input is a script, a step to a line: changes to a workspace, turns, undos and redos, and harm
//! to the pack and the journal.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::{Path, PathBuf};

use pinfold_paths::PathUri;
use pinfold_policy::{Access, Found, Identity, Kind, Origin, Platform, Policy, Rule, Site};
use pinfold_undo::{Direction, History, Limits, OpenTurn, apply};
use sha2::{Digest, Sha256};

const MAX_STEPS: usize = 40;
/// In a journal, after its magic words and its version.
const CHECKSUM: std::ops::Range<usize> = 14..46;

/// The mode of each path, and its content or target.
type Tree = BTreeMap<PathBuf, (u32, Vec<u8>)>;

struct Run {
    workspace: PathBuf,
    stores: PathBuf,
    policy: Policy,
    history: History,
    turn: Option<(OpenTurn, Tree)>,
    /// What each undo and each redo must lead to, while nothing is harmed.
    done: Vec<Tree>,
    undone: Vec<Tree>,
    /// Every state that a snapshot has seen.
    seen: Vec<Tree>,
    is_harmed: bool,
    /// Whether a journal has been changed along with its checksum, and so may say anything.
    is_forged: bool,
}

pub fn check(input: &[u8]) -> Option<()> {
    let scratch = tempfile::tempdir().unwrap();
    let mut run = Run::new(&scratch.path().canonicalize().unwrap());
    let lines = str::from_utf8(input).ok()?.lines().take(MAX_STEPS);
    let taken =
        lines.map(|line| run.step(&Vec::from_iter(line.split(' ')))).filter(Option::is_some);
    let is_accepted = taken.count() > 0;

    // Whatever has happened, the turn after next can be undone.
    for content in ["next", "after next"] {
        run.end_turn();
        run.step(&["write", "z", content]);
    }
    run.end_turn();
    run.restore(Direction::Undo);
    assert!(run.is_forged || fs::read(run.workspace.join("z")).unwrap() == b"next");
    is_accepted.then_some(())
}

impl Run {
    fn new(root: &Path) -> Self {
        let (workspace, stores) = (root.join("work"), root.join("stores"));
        fs::create_dir(&workspace).unwrap();
        // Nothing else can be read or written, wherever a forged journal points.
        let uri = PathUri::from_native(&workspace).unwrap();
        let found = Found::Present { kind: Kind::Folder, identity: Identity::default() };
        let rule = Rule { access: Access::Write, origin: Origin::Workspace, found };
        let policy = Policy::from_rules(uri.clone(), Access::Deny, [(uri, rule)]);
        let (platform, (home, program, variables)) = (Platform::NATIVE, Default::default());
        let site = Site { platform, workspace: workspace.clone(), home, program, variables };
        // Small enough that packs are rewritten, and large enough that no turn is dropped.
        let limits = Limits { store_bytes: 200_000, ..Limits::default() };
        let history = History::new(stores.clone(), site, limits);
        let (turn, done, undone, seen, is_harmed, is_forged) = Default::default();
        Self { workspace, stores, policy, history, turn, done, undone, seen, is_harmed, is_forged }
    }

    fn step(&mut self, words: &[&str]) -> Option<()> {
        match *words {
            ["end"] => self.end_turn(),
            ["undo"] => self.restore(Direction::Undo),
            ["redo"] => self.restore(Direction::Redo),
            [verb @ ("flip" | "forge" | "cut" | "lose"), file, at, bits] => {
                self.end_turn();
                self.harm(verb, file, at.parse().ok()?, bits.parse().ok()?)?;
            }
            [verb, name, word] if word.len() < 64 => {
                self.begin_turn();
                self.change(verb, &self.path(name)?, word)?;
            }
            _ => return None,
        }
        Some(())
    }

    /// A name of the letters from `a` to `e`, each a level deeper, that no link leads out of.
    fn path(&self, name: &str) -> Option<PathBuf> {
        let is_plain =
            (1..5).contains(&name.len()) && name.chars().all(|it| matches!(it, 'a'..='e'));
        let path = self.workspace.join(PathBuf::from_iter(name.chars().map(String::from)));
        (name == "z" || is_plain && !path.ancestors().skip(1).any(Path::is_symlink)).then_some(path)
    }

    fn change(&self, verb: &str, path: &Path, word: &str) -> Option<()> {
        fs::create_dir_all(path.parent()?).ok()?;
        let changed = match verb {
            "write" if !path.is_symlink() => fs::write(path, word),
            "chmod" if !path.is_symlink() => {
                let mode = u32::from_str_radix(word, 8).ok()? & 0o777 | 0o700;
                fs::set_permissions(path, fs::Permissions::from_mode(mode))
            }
            _ if path.ends_with("z") => return None,
            "folder" => fs::create_dir(path),
            "link" => symlink(word, path),
            "move" if word != "z" => fs::rename(path, self.path(word)?),
            "remove" => fs::remove_file(path).or_else(|_| fs::remove_dir_all(path)),
            _ => return None,
        };
        changed.ok()
    }

    fn harm(&mut self, verb: &str, file: &str, at: usize, bits: u8) -> Option<()> {
        let is_wanted = |path: &PathBuf| path.file_name().is_some_and(|name| name == file);
        let (path, (_, mut bytes)) = tree(&self.stores).into_iter().find(|it| is_wanted(&it.0))?;
        let at = at.checked_rem(bytes.len())?;
        self.is_harmed = true;
        match verb {
            "lose" => return fs::remove_file(path).ok(),
            "cut" => bytes.truncate(at),
            _ => bytes[at] ^= bits,
        }
        if verb == "forge" && file == "journal" && bytes.len() > CHECKSUM.end {
            self.is_forged = true;
            let sum = Sha256::digest(&bytes[CHECKSUM.end..]);
            bytes[CHECKSUM].copy_from_slice(&sum);
        }
        // A later version is refused, and rightly never replaced.
        self.is_forged |= file == "journal" && at == CHECKSUM.start - 1;
        fs::write(path, bytes).ok()
    }

    fn begin_turn(&mut self) {
        if self.turn.is_none() {
            let before = tree(&self.workspace);
            let begun = self.history.begin(&self.policy, "thread", "go");
            assert!(begun.is_ok() || self.is_forged, "a turn has no snapshot: {:?}", begun.err());
            self.seen.push(before.clone());
            self.turn = begun.ok().map(|(turn, _)| (turn, before));
        }
    }

    fn end_turn(&mut self) {
        let Some((turn, before)) = self.turn.take() else { return };
        let ended = self.history.end(&self.policy, turn);
        assert!(ended.is_ok() || self.is_harmed, "{ended:?}");
        self.seen.push(tree(&self.workspace));
        if self.seen.last() != Some(&before) {
            self.done.push(before);
            self.undone.clear();
        }
    }

    fn restore(&mut self, direction: Direction) {
        self.end_turn();
        let before = tree(&self.workspace);
        let diff = self.history.diff(&self.policy).map(|diff| diff.map(|it| it.unified()));
        let report = self.history.restore(&self.policy, direction, |steps| Ok(apply(&steps)));
        let after = tree(&self.workspace);
        if !self.is_harmed {
            assert!(diff.is_ok() && report.is_ok(), "{diff:?} {report:?}");
            let (from, to) = match direction {
                Direction::Undo => (&mut self.done, &mut self.undone),
                Direction::Redo => (&mut self.undone, &mut self.done),
            };
            let wanted = from.pop().inspect(|_| to.push(before.clone()));
            assert_eq!(after, wanted.unwrap_or(before), "{report:?}");
        } else if !self.is_forged {
            for (path, now) in &after {
                let had = |tree: &Tree| tree.get(path) == Some(now);
                assert!(had(&before) || self.seen.iter().any(had), "{path:?} was never {now:?}");
            }
        }
    }
}

fn tree(top: &Path) -> Tree {
    let mut all = Tree::new();
    for path in top.read_dir().into_iter().flatten().map(|entry| entry.unwrap().path()) {
        let found = path.symlink_metadata().unwrap();
        let bytes = match path.read_link() {
            Ok(target) => target.into_os_string().into_encoded_bytes(),
            Err(_) => fs::read(&path).unwrap_or_default(),
        };
        if found.is_dir() {
            all.extend(tree(&path));
        }
        all.insert(path, (found.permissions().mode(), bytes));
    }
    all
}
