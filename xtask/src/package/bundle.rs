//! A set of files, and the formats that hold one. They record no owner and no real time.

use std::collections::BTreeMap;
use std::fs;
use std::io::{Cursor, Write};
use std::path::Path;

use anyhow::{Context, Result};
use flate2::Compression;
use flate2::write::GzEncoder;
use zip::write::SimpleFileOptions;
use zip::{CompressionMethod, ZipWriter};

/// The start of 1980, which is also a zip's default. `tar` warns of a time of zero.
const MODIFIED: u64 = 315_532_800;

#[derive(Clone)]
struct File {
    mode: u32,
    content: Vec<u8>,
}

/// Files by their paths, which have forward slashes.
#[derive(Default)]
pub struct Bundle(BTreeMap<String, File>);

impl Bundle {
    pub fn file(&mut self, path: impl Into<String>, content: impl AsRef<[u8]>) {
        self.0.insert(path.into(), File { mode: 0o644, content: content.as_ref().to_vec() });
    }

    pub fn program(&mut self, path: impl Into<String>, content: impl AsRef<[u8]>) {
        self.0.insert(path.into(), File { mode: 0o755, content: content.as_ref().to_vec() });
    }

    /// Adds the files of `other` under a folder.
    pub fn nest(&mut self, folder: &str, other: &Self) {
        self.0
            .extend(other.0.iter().map(|(path, file)| (format!("{folder}/{path}"), file.clone())));
    }

    pub fn files(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().map(|(path, file)| (path.as_str(), file.content.as_slice()))
    }

    pub fn tar_gz(&self, level: u32) -> Result<Vec<u8>> {
        let mut tar = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::new(level)));
        for (path, File { mode, content }) in &self.0 {
            let mut header = tar::Header::new_ustar();
            header.set_size(content.len() as u64);
            header.set_mode(*mode);
            header.set_mtime(MODIFIED);
            header.set_uid(0);
            header.set_gid(0);
            tar.append_data(&mut header, path, content.as_slice())?;
        }
        Ok(tar.into_inner()?.finish()?)
    }

    pub fn zip(&self, level: u32) -> Result<Vec<u8>> {
        let method =
            if level == 0 { CompressionMethod::Stored } else { CompressionMethod::Deflated };
        let options = SimpleFileOptions::default()
            .compression_method(method)
            .compression_level((level > 0).then_some(level.into()))
            .last_modified_time(zip::DateTime::default());
        let mut zip = ZipWriter::new(Cursor::new(Vec::new()));
        for (path, File { mode, content }) in &self.0 {
            zip.start_file(path, options.unix_permissions(*mode))?;
            zip.write_all(content)?;
        }
        Ok(zip.finish()?.into_inner())
    }

    pub fn write_into(&self, folder: &Path) -> Result<()> {
        for (path, file) in &self.0 {
            let path = folder.join(path);
            write(&path, &file.content)?;
            #[cfg(unix)]
            fs::set_permissions(path, std::os::unix::fs::PermissionsExt::from_mode(file.mode))?;
        }
        Ok(())
    }
}

/// Writes a file, and the folders that lead to it.
pub fn write(path: &Path, content: &[u8]) -> Result<()> {
    path.parent()
        .map_or(Ok(()), fs::create_dir_all)
        .and_then(|()| fs::write(path, content))
        .with_context(|| format!("cannot write {}", path.display()))
}

pub fn sha256(content: &[u8]) -> impl AsRef<[u8]> + use<> {
    ring::digest::digest(&ring::digest::SHA256, content)
}
