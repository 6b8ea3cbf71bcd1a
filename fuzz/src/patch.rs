//! The input is the content of the file `f`, and then from `*** Begin Patch` on a patch.

use std::collections::BTreeMap;
use std::fs;
use std::os::unix::fs::symlink;
use std::path::{Path, PathBuf};

use memchr::memmem;
use pinfold_patch::{ChangeKind, Edit, FileChange, Sign};
use pinfold_paths::PathUri;

const BYTE_ORDER_MARK: &[u8] = "\u{feff}".as_bytes();

pub fn check(input: &[u8]) -> Option<()> {
    let (old, patch) = input.split_at(memmem::find(input, b"*** Begin Patch").unwrap_or(0));
    let patch = str::from_utf8(patch).ok()?;
    let scratch = tempfile::tempdir().unwrap();
    let (root, file) = (scratch.path(), scratch.path().join("f"));
    let folder = PathUri::from_native(root).unwrap();
    let findings = pinfold_patch::examine(patch, &folder, |_| Some(old.to_vec()));
    let edits = pinfold_patch::intended_edits(patch, &findings, &folder);
    let edits = edits.inspect_err(|error| crate::assert_fit_to_show(error)).ok()?;

    // The patch is really applied. The links lead only downwards, wherever it moves them.
    let named = edits.iter().flat_map(|it| it.change.moved_to.iter().chain([&it.change.path]));
    named.clone().all(|path| folder.contains(path)).then_some(())?;
    fs::write(&file, old).unwrap();
    fs::create_dir(root.join("dir")).unwrap();
    fs::write(root.join("dir/g"), "one\ntwo\n").unwrap();
    symlink("f", root.join("link")).unwrap();
    symlink("dir", root.join("via")).unwrap();
    let before = tree(root);

    if let Err(error) = pinfold_patch::apply(patch, root) {
        crate::assert_fit_to_show(&error);
        assert_eq!(tree(root), before, "after {error}");
        return None;
    }
    let after = tree(root);
    let names: Vec<_> = named.filter_map(PathUri::file_name).collect();
    for (path, _) in before.iter().chain(&after).filter(|(_, entry)| **entry != Entry::Folder) {
        let name = path.file_name().unwrap().as_encoded_bytes();
        let is_named = names.contains(&name) || *path == file;
        assert!(is_named || before.get(path) == after.get(path), "{path:?} was not to change");
    }
    let path = folder.join("f").unwrap();
    if let [edit] = &edits[..]
        && edit.change == (FileChange { path, kind: ChangeKind::Update, moved_to: None })
    {
        check_update(old, edit, &fs::read(file).unwrap());
    }
    Some(())
}

/// Where a hunk lands is left open. Every line that it cannot have removed stays, byte for byte.
fn check_update(old: &[u8], edit: &Edit, new: &[u8]) {
    let signed = |wanted| {
        let lines = edit.hunks.iter().flat_map(|hunk| &hunk.lines);
        lines.filter(move |(sign, _)| *sign == wanted).map(|(_, line)| line.as_bytes())
    };
    let letters =
        |line: &[u8]| Vec::from_iter(line.iter().copied().filter(u8::is_ascii_alphabetic));
    let removed: Vec<_> = signed(Sign::Remove).map(letters).collect();
    let body = old.strip_prefix(BYTE_ORDER_MARK).unwrap_or(old);
    let mut rest = new.strip_prefix(&old[..old.len() - body.len()]).expect("the mark is gone");
    let end = if body.contains(&b'\n') { b'\n' } else { b'\r' };
    let lacks_final_end = body.last() != Some(&end);
    for line in body.split_inclusive(|&it| it == end).filter(|it| !removed.contains(&letters(it))) {
        rest = match memmem::find(rest, line) {
            Some(at) => &rest[at + line.len()..],
            // Whichever line becomes the last takes over the lack of an end.
            None if lacks_final_end && memmem::find(rest, line.trim_ascii_end()).is_some() => b"",
            None => panic!("{} is gone from {}", line.escape_ascii(), new.escape_ascii()),
        };
    }
    for line in signed(Sign::Add) {
        assert!(memmem::find(new, line).is_some(), "{} was not added", line.escape_ascii());
    }
    let most_added: usize = signed(Sign::Add).map(|line| line.len() + "\r\n".len()).sum();
    assert!(new.len() <= old.len() + most_added, "{} holds more", new.escape_ascii());
}

#[derive(Debug, PartialEq)]
enum Entry {
    Folder,
    Link(PathBuf),
    File(Vec<u8>),
}

fn tree(folder: &Path) -> BTreeMap<PathBuf, Entry> {
    let mut entries = BTreeMap::new();
    for path in folder.read_dir().unwrap().map(|entry| entry.unwrap().path()) {
        let entry = match path.read_link() {
            Ok(target) => Entry::Link(target),
            Err(_) if path.is_dir() => {
                entries.extend(tree(&path));
                Entry::Folder
            }
            Err(_) => Entry::File(fs::read(&path).unwrap()),
        };
        entries.insert(path, entry);
    }
    entries
}
