//! Whether a file is just what the last commit holds.

use std::io::{BufRead, BufReader, Read};
use std::path::{Component, Path};

use super::objects::{Kind, ObjectId, Objects};
use super::{Repository, untrusted};

/// Git follows as many symbolic references.
const MAX_REFERENCE_DEPTH: usize = 5;
const MAX_PACKED_REFS_BYTES: u64 = 32 << 20;

impl Repository {
    /// Whether `HEAD` holds a regular file at this absolute path, with the content that the file
    /// has now, line ends apart. A command can forge a commit, but to pass this it must already
    /// know the content. Any doubt gives `false`.
    pub(crate) fn is_committed(&self, file: &Path) -> bool {
        self.committed_content(file).is_some_and(|committed| {
            untrusted::read(file, committed.len() * 2)
                .is_some_and(|present| without_crlf(&present).eq(without_crlf(&committed)))
        })
    }

    fn committed_content(&self, file: &Path) -> Option<Vec<u8>> {
        let mut names = file.strip_prefix(&self.work_tree).ok()?.components();
        let file_name = names.next_back()?;
        let head = self.head()?;
        let mut objects = Objects::open(&self.common_dir.join("objects"));
        let commit = objects.read(&head, Kind::Commit)?;
        let mut id = ObjectId::from_hex(
            commit.strip_prefix(b"tree ")?.split(|&byte| byte == b'\n').next()?,
        )?;
        for folder in names {
            id = child(&mut objects, &id, folder, b"40000")?;
        }
        let blob = child(&mut objects, &id, file_name, b"100")?;
        objects.read(&blob, Kind::Blob)
    }

    pub(super) fn head(&self) -> Option<ObjectId> {
        let mut line = untrusted::read_line(&self.git_dir.join("HEAD"))?;
        for _ in 0..MAX_REFERENCE_DEPTH {
            let Some(name) = line.strip_prefix(b"ref:").map(<[u8]>::trim_ascii) else {
                return ObjectId::from_hex(&line);
            };
            let path = untrusted::path(name).filter(|path| path.starts_with("refs"))?;
            line = untrusted::read_line(&self.common_dir.join(path))
                .or_else(|| self.packed_reference(name))?;
        }
        None
    }

    /// The file is sorted, so branches come before the thousands of tags and are soon found.
    fn packed_reference(&self, name: &[u8]) -> Option<Vec<u8>> {
        let file = untrusted::open(&self.common_dir.join("packed-refs"))?;
        let mut lines = BufReader::new(file.take(MAX_PACKED_REFS_BYTES));
        let mut line = Vec::new();
        while lines.read_until(b'\n', &mut line).ok()? > 0 {
            if let Some(id) =
                line.trim_ascii_end().strip_suffix(name).and_then(|rest| rest.strip_suffix(b" "))
            {
                return Some(id.to_vec());
            }
            line.clear();
        }
        None
    }
}

/// The entry of a tree that has this name, if its mode starts with `wanted_mode`.
fn child(
    objects: &mut Objects,
    tree: &ObjectId,
    name: Component,
    wanted_mode: &[u8],
) -> Option<ObjectId> {
    let name = name.as_os_str().as_encoded_bytes();
    let entries = objects.read(tree, Kind::Tree)?;
    let mut rest = entries.as_slice();
    loop {
        // Each entry is `MODE NAME\0ID`.
        let (label, after) = rest.split_at(rest.iter().position(|&byte| byte == 0)?);
        let (id, after) = after[1..].split_at_checked(tree.0.len())?;
        if label.splitn(2, |&byte| byte == b' ').nth(1) == Some(name) {
            return label.starts_with(wanted_mode).then(|| ObjectId(id.to_vec()));
        }
        rest = after;
    }
}

fn without_crlf(text: &[u8]) -> impl Iterator<Item = u8> {
    (0..text.len()).filter(|&at| !text[at..].starts_with(b"\r\n")).map(|at| text[at])
}
