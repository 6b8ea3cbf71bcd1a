//! Patches applied to real files in scratch folders.

mod edits;
mod files;
mod intent;
mod properties;
mod syntax;
#[cfg(unix)]
mod unix;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use pinfold_patch::{Error, FileChange};

struct Folder(tempfile::TempDir);

/// Every entry's content by its relative path. A folder's path ends in `/`.
type Tree = BTreeMap<String, String>;

fn tree(entries: &[(&str, &str)]) -> Tree {
    entries.iter().map(|&(name, content)| (name.to_owned(), content.to_owned())).collect()
}

impl Folder {
    fn with(files: &[(&str, &str)]) -> Folder {
        let folder = Folder(tempfile::tempdir().unwrap());
        for (name, content) in files {
            fs::create_dir_all(folder.path(name).parent().unwrap()).unwrap();
            fs::write(folder.path(name), content).unwrap();
        }
        folder
    }

    fn path(&self, name: &str) -> PathBuf {
        self.0.path().join(name)
    }

    fn apply(&self, sections: &str) -> Result<Vec<FileChange>, Error> {
        pinfold_patch::apply(
            &format!("*** Begin Patch\n{sections}\n*** End Patch\n"),
            self.0.path(),
        )
    }

    /// The message of a patch that must fail and change nothing.
    fn refuse(&self, sections: &str) -> String {
        let before = self.tree();
        let error = self.apply(sections).unwrap_err();
        assert_eq!(self.tree(), before, "after {error}");
        error.to_string()
    }

    fn tree(&self) -> Tree {
        let mut tree = Tree::new();
        list(self.0.path(), "", &mut tree);
        tree
    }
}

fn list(folder: &Path, prefix: &str, tree: &mut Tree) {
    for entry in fs::read_dir(folder).unwrap().map(Result::unwrap) {
        let name = format!("{prefix}{}", entry.file_name().display());
        match entry.file_type().unwrap() {
            kind if kind.is_dir() => {
                list(&entry.path(), &format!("{name}/"), tree);
                tree.insert(name + "/", String::new())
            }
            kind if kind.is_symlink() => {
                tree.insert(name, format!("-> {}", entry.path().read_link().unwrap().display()))
            }
            kind if kind.is_file() => {
                tree.insert(name, String::from_utf8_lossy(&fs::read(entry.path()).unwrap()).into())
            }
            _ => tree.insert(name, "special".into()),
        };
    }
}

fn edited(before: impl AsRef<[u8]>, hunks: &str) -> Result<Vec<u8>, Error> {
    let folder = Folder::with(&[]);
    fs::write(folder.path("f"), before).unwrap();
    folder.apply(&format!("*** Update File: f\n{hunks}"))?;
    Ok(fs::read(folder.path("f")).unwrap())
}

#[track_caller]
fn assert_has(text: &str, part: &str) {
    assert!(text.contains(part), "no {part:?} in:\n{text}");
}
