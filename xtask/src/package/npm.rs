//! The npm launcher, and the optional package that holds each platform's binary.

use anyhow::Result;
use serde_json::{Map, Value, json};

use super::bundle::Bundle;
use super::platform::{PLATFORMS, Platform};
use super::{Build, LICENCE, Package, README, SUMMARY, VERSION, licences};

pub fn launcher(level: u32) -> Result<Package> {
    let optional: Map<String, Value> =
        PLATFORMS.iter().map(|platform| (package_name(platform), VERSION.into())).collect();
    let mut files = Bundle::default();
    files.program("pinfold.cjs", include_str!("../../package/npm/pinfold.cjs"));
    files.file("child.cjs", include_str!("../../package/npm/child.cjs"));
    files.file("README.md", README);
    files.file("LICENSE", licences::OWN);
    let manifest = json!({
        "description": SUMMARY,
        "bin": { "pinfold": "pinfold.cjs" },
        "engines": { "node": ">=18" },
        "optionalDependencies": optional,
    });
    pack("pinfold", manifest, &files, level)
}

pub(super) fn platform_package(build: &Build, level: u32) -> Result<Package> {
    let platform = build.platform;
    let mut files = Bundle::default();
    files.program(format!("bin/{}", platform.program_name()), &build.program);
    files.nest("licenses", &build.licences);
    let manifest = json!({
        "description": format!("pinfold's binary for {}", platform.name()),
        "os": platform.os.node_names(),
        "cpu": [platform.cpu.name()],
        // Yarn would otherwise keep it in a zip, from which nothing can be executed.
        "preferUnplugged": true,
    });
    pack(&package_name(platform), manifest, &files, level)
}

fn package_name(platform: &Platform) -> String {
    format!("@pinfold/{}-{}", platform.os.node_names()[0], platform.cpu.name())
}

/// The tarball, under the name that `npm pack` would give it.
fn pack(name: &str, mut manifest: Value, files: &Bundle, level: u32) -> Result<Package> {
    manifest["name"] = name.into();
    manifest["version"] = VERSION.into();
    manifest["license"] = LICENCE.into();
    let mut tarball = Bundle::default();
    tarball.nest("package", files);
    tarball.file("package/package.json", format!("{manifest:#}\n"));
    let stem = name.trim_start_matches('@').replace('/', "-");
    Ok((format!("{stem}-{VERSION}.tgz"), tarball.tar_gz(level)?))
}
