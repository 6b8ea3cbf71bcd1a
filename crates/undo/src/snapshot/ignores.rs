//! What git ignores. Nothing is compiled or parsed until a name needs it.

use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use pinfold_policy::WorkTree;

use crate::store::{Digest, digest};

/// The rules that hold in one folder: those of one file, on top of those around it.
pub(super) struct Ignores {
    outer: Option<Arc<Ignores>>,
    work_tree: Option<Arc<WorkTree>>,
    /// The folder that its patterns start from.
    folder: PathBuf,
    text: Vec<u8>,
    compiled: OnceLock<Gitignore>,
    /// Equal where the rules are.
    pub fingerprint: Digest,
}

impl Ignores {
    /// The rules at the top of a work tree, before its `.gitignore`, or else none.
    pub fn at_top(folder: &Path, work_tree: Option<WorkTree>) -> Arc<Self> {
        let text = work_tree.as_ref().map(WorkTree::excludes).unwrap_or_default();
        Self::new(None, work_tree.map(Arc::new), folder, text)
    }

    pub fn with_file(self: &Arc<Self>, folder: &Path, text: Vec<u8>) -> Arc<Self> {
        Self::new(Some(Arc::clone(self)), self.work_tree.clone(), folder, text)
    }

    fn new(
        outer: Option<Arc<Self>>,
        work_tree: Option<Arc<WorkTree>>,
        folder: &Path,
        text: Vec<u8>,
    ) -> Arc<Self> {
        let fingerprint = digest(
            &[
                &outer.as_ref().map_or_else(Digest::default, |outer| outer.fingerprint)[..],
                &[work_tree.as_ref().is_some_and(|it| it.ignores_case()).into()],
                &digest(folder.as_os_str().as_encoded_bytes()),
                &text,
            ]
            .concat(),
        );
        let (folder, compiled) = (folder.to_owned(), OnceLock::new());
        Arc::new(Self { outer, work_tree, folder, text, compiled, fingerprint })
    }

    pub fn work_tree(&self) -> Option<&WorkTree> {
        self.work_tree.as_deref()
    }

    pub fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let layers = std::iter::successors(Some(self), |layer| layer.outer.as_deref());
        let mut verdicts = layers.filter(|layer| !layer.text.is_empty()).filter_map(|layer| {
            let relative = path.strip_prefix(&layer.folder).ok()?;
            let verdict =
                layer.compiled.get_or_init(|| layer.compile()).matched(relative, is_folder);
            (!verdict.is_none()).then(|| verdict.is_ignore())
        });
        verdicts.next().unwrap_or(false)
    }

    /// A rule that is not understood ignores nothing.
    fn compile(&self) -> Gitignore {
        let mut builder = GitignoreBuilder::new(".");
        _ = builder.case_insensitive(self.work_tree().is_some_and(WorkTree::ignores_case));
        for line in String::from_utf8_lossy(&self.text).lines() {
            let mut line = line.trim_start_matches('\u{feff}').to_owned();
            // Braces mean nothing to git.
            for (plain, escaped) in [("{", r"\{"), ("}", r"\}")] {
                line = line.replace(escaped, plain).replace(plain, escaped);
            }
            _ = builder.add_line(None, &line);
        }
        builder.build().unwrap_or_else(|_| Gitignore::empty())
    }
}
