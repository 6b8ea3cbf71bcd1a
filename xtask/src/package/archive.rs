//! The archives, laid out as an installation prefix such as `~/.local` is.

use std::fs;
use std::process::Command;

use anyhow::{Context, Result, ensure};

use super::bundle::Bundle;
use super::platform::{Os, Platform};
use super::{Build, Package, README, VERSION};
use crate::programs::{printed, succeed};

/// Where each shell looks, if it looks anywhere.
const COMPLETIONS: [(&str, &str); 5] = [
    ("bash", "bash-completion/completions/pinfold"),
    ("elvish", "elvish/lib/pinfold.elv"),
    ("fish", "fish/vendor_completions.d/pinfold.fish"),
    ("powershell", "powershell/pinfold.ps1"),
    ("zsh", "zsh/site-functions/_pinfold"),
];

/// The completions and manual pages for every archive, from the build that can run here.
pub fn reference(builds: &[Build]) -> Result<Bundle> {
    let here = Platform::here().map(|platform| platform.triple);
    let native = builds.iter().find(|build| Some(build.platform.triple) == here).context(
        "an archive's completions come from running pinfold, and none of these binaries is for this \
         machine. Add one, or pass --only npm,wheel,image",
    )?;
    let pinfold = || Command::new(&native.path);
    let version = printed(pinfold().arg("--version"))?;
    ensure!(
        version.trim() == format!("pinfold {VERSION}"),
        "{} is {}, but this checkout is pinfold {VERSION}",
        native.path.display(),
        version.trim(),
    );

    let mut reference = Bundle::default();
    for (shell, path) in COMPLETIONS {
        reference.file(path, printed(pinfold().args(["completion", shell]))?);
    }
    let pages = tempfile::tempdir()?;
    succeed(pinfold().arg("man-pages").arg(pages.path()))?;
    for page in fs::read_dir(&pages)? {
        let page = page?;
        reference.file(format!("man/man1/{}", page.file_name().display()), fs::read(page.path())?);
    }
    Ok(reference)
}

pub fn pack(build: &Build, reference: &Bundle, level: u32) -> Result<Package> {
    let name = format!("pinfold-{VERSION}-{}", build.platform.name());
    let mut archive = Bundle::default();
    archive.program(format!("{name}/bin/{}", build.platform.program_name()), &build.program);
    archive.nest(&format!("{name}/share"), reference);
    archive.nest(&format!("{name}/share/doc/pinfold"), &build.licences);
    archive.file(format!("{name}/share/doc/pinfold/README.md"), README);
    Ok(match build.platform.os {
        Os::Windows => (format!("{name}.zip"), archive.zip(level)?),
        Os::Linux | Os::Macos => (format!("{name}.tar.gz"), archive.tar_gz(level)?),
    })
}
