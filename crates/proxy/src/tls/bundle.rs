//! Certificates as PEM text.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::announce::read_text;

const BEGIN: &str = "-----BEGIN CERTIFICATE-----";
const END: &str = "-----END CERTIFICATE-----";
const LINE_BYTES: usize = 48;

pub(super) fn pem(der: &[u8]) -> String {
    let lines: Vec<_> = der.chunks(LINE_BYTES).map(|line| BASE64_STANDARD.encode(line)).collect();
    format!("{BEGIN}\n{}\n{END}\n", lines.join("\n"))
}

/// Adds the certificates in these files and nothing else, since such a file may hold a key too.
pub(super) fn add_files(bundle: &mut String, files: &[impl AsRef<Path>]) {
    for text in files.iter().filter_map(|file| read_text(file.as_ref())) {
        bundle.reserve(text.len());
        let mut rest = text.as_str();
        // Searching for one character is several times faster than for the whole line.
        while let Some(at) = rest.find('-') {
            let Some(after) = rest[at..].strip_prefix(BEGIN) else {
                rest = &rest[at + 1..];
                continue;
            };
            let (body, end) = after.split_at(after.find('-').unwrap_or(after.len()));
            if end.starts_with(END) {
                bundle.extend([BEGIN, body, END, "\n"]);
            }
            rest = end;
        }
    }
}

/// Adds the system's authorities, unless their file is among those `taken` already.
#[cfg(unix)]
pub(super) fn add_system(bundle: &mut String, taken: &[PathBuf]) {
    const FILES: [&str; 5] = [
        "/etc/ssl/certs/ca-certificates.crt",
        "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
        "/etc/pki/tls/certs/ca-bundle.crt",
        "/etc/ssl/ca-bundle.pem",
        "/etc/ssl/cert.pem",
    ];
    let file = FILES.iter().map(PathBuf::from).find(|file| file.exists());
    add_files(bundle, file.filter(|file| !taken.contains(file)).as_slice());
}

#[cfg(windows)]
pub(super) fn add_system(bundle: &mut String, _taken: &[PathBuf]) {
    bundle.extend(rustls_native_certs::load_native_certs().certs.iter().map(|der| pem(der)));
}
