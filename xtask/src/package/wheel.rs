//! The wheel. The binary is one of its scripts, so it lands on `PATH` and no Python runs before it.

use anyhow::{Result, ensure};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE_NO_PAD;

use super::bundle::{Bundle, sha256};
use super::{Build, LICENCE, Package, README, SUMMARY, VERSION};

pub fn pack(build: &Build, level: u32) -> Result<Package> {
    let stem = format!("pinfold-{}", python_version(VERSION)?);
    let info = format!("{stem}.dist-info");
    let tags = build.platform.wheel_tags;

    let mut wheel = Bundle::default();
    wheel.program(format!("{stem}.data/scripts/{}", build.platform.program_name()), &build.program);
    wheel.nest(&format!("{info}/licenses"), &build.licences);
    wheel.file(format!("{info}/METADATA"), metadata(&build.licences)?);
    let tag_lines: String = tags.iter().map(|tag| format!("Tag: py3-none-{tag}\n")).collect();
    wheel.file(
        format!("{info}/WHEEL"),
        format!("Wheel-Version: 1.0\nGenerator: xtask\nRoot-Is-Purelib: false\n{tag_lines}"),
    );
    let record: String = wheel.files().map(record_line).collect();
    wheel.file(format!("{info}/RECORD"), format!("{record}{info}/RECORD,,\n"));
    Ok((format!("{stem}-py3-none-{}.whl", tags.join(".")), wheel.zip(level)?))
}

fn metadata(licences: &Bundle) -> Result<String> {
    let version = python_version(VERSION)?;
    let files: String =
        licences.files().map(|(path, _)| format!("License-File: {path}\n")).collect();
    Ok(format!(
        "Metadata-Version: 2.4\nName: pinfold\nVersion: {version}\nSummary: {SUMMARY}\n\
         License-Expression: {LICENCE}\n{files}Description-Content-Type: text/markdown\n\n{README}"
    ))
}

fn record_line((path, content): (&str, &[u8])) -> String {
    format!("{path},sha256={},{}\n", BASE64_URL_SAFE_NO_PAD.encode(sha256(content)), content.len())
}

/// Python spells a pre-release its own way, and a hyphen would break the file's name.
fn python_version(version: &str) -> Result<String> {
    let version = version.replace("-alpha.", "a").replace("-beta.", "b").replace("-rc.", "rc");
    ensure!(!version.contains('-'), "a pre-release must end in -alpha.N, -beta.N or -rc.N");
    Ok(version)
}

#[test]
fn a_pre_release_takes_the_python_spelling() {
    let versions = ["1.2.3", "1.0.0-rc.2", "1.0.0-nightly"].map(|each| python_version(each).ok());
    assert_eq!(versions, [Some("1.2.3".into()), Some("1.0.0rc2".into()), None]);
}
