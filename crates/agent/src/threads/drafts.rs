//! What the user has written and not sent, in a file beside the thread's own.

use std::fs;
use std::io::{self, Write};
use std::path::PathBuf;

use super::{Error, Place, Store, canonical_id, recorder};

/// With no `thread`, it is the draft for the place's next new thread.
impl Store {
    pub fn draft(&self, place: &Place, thread: Option<&str>) -> String {
        fs::read_to_string(self.draft_path(place, thread)).unwrap_or_default()
    }

    /// Replaces the draft, whole or not at all. An empty one leaves no file.
    pub fn keep_draft(&self, place: &Place, thread: Option<&str>, text: &str) -> Result<(), Error> {
        let path = self.draft_path(place, thread);
        let write = || -> io::Result<()> {
            if text.is_empty() {
                return if path.exists() { fs::remove_file(&path) } else { Ok(()) };
            }
            let mut file = tempfile::NamedTempFile::new_in(recorder::make_folder_for(&path)?)?;
            file.write_all(text.as_bytes())?;
            Ok(file.persist(&path).map(drop)?)
        };
        write().map_err(Error::at(&path))
    }

    fn draft_path(&self, place: &Place, thread: Option<&str>) -> PathBuf {
        let name = thread.and_then(canonical_id);
        self.path(place, name.as_deref().unwrap_or("new")).with_extension("draft")
    }
}
