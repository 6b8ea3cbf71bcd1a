//! `cargo xtask package`: every form that pinfold ships in. The same binaries give the same bytes.

mod archive;
mod bundle;
mod licences;
pub mod npm;
mod platform;
mod wheel;

use std::collections::BTreeMap;
use std::fs;
use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use clap::ValueEnum;

use self::bundle::{Bundle, sha256};
use self::platform::Os;
pub(crate) use self::platform::Platform;
use crate::programs::{build_release, real_path, repository};

const VERSION: &str = env!("CARGO_PKG_VERSION");
const LICENCE: &str = env!("CARGO_PKG_LICENSE");
const SUMMARY: &str = "A coding agent for the terminal, with a sandbox that never fails open";
const README: &str = include_str!("../../../README.md");

/// Write archives, npm packages, wheels and a container's build context
#[derive(clap::Parser)]
pub struct Args {
    /// Build for this target instead of this machine's. Repeat it for more
    #[arg(long, value_name = "TRIPLE")]
    target: Vec<String>,
    /// Package this pinfold and build nothing. Repeat it for more; each one's header says what it
    /// is for
    #[arg(long, value_name = "PATH", conflicts_with = "target")]
    binary: Vec<PathBuf>,
    /// Write only these
    #[arg(long, value_name = "KIND,...", value_delimiter = ',')]
    only: Vec<Kind>,
    /// From 0, which only stores, to 9
    #[arg(long, default_value_t = 9, value_parser = clap::value_parser!(u32).range(0..=9))]
    compression: u32,
    /// Write here instead of into dist/
    #[arg(long, value_name = "FOLDER")]
    out: Option<PathBuf>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
enum Kind {
    Archive,
    Npm,
    Wheel,
    Image,
}

/// pinfold for one platform.
struct Build {
    platform: &'static Platform,
    path: PathBuf,
    program: Vec<u8>,
    /// pinfold's own, and those of what is linked into it.
    licences: Bundle,
}

/// Returns the files that it wrote.
pub fn run(args: &Args) -> Result<Vec<PathBuf>> {
    let builds = builds(args)?;
    let wanted = |kind| args.only.is_empty() || args.only.contains(&kind);
    let reference = wanted(Kind::Archive).then(|| archive::reference(&builds)).transpose()?;
    let level = args.compression;

    let mut dist = Dist::new(args.out.clone().unwrap_or_else(|| repository().join("dist")));
    for build in &builds {
        if let Some(reference) = &reference {
            dist.add(archive::pack(build, reference, level)?)?;
        }
        if wanted(Kind::Npm) {
            dist.add(npm::platform_package(build, level)?)?;
        }
        if wanted(Kind::Wheel) {
            dist.add(wheel::pack(build, level)?)?;
        }
        if wanted(Kind::Image) && build.platform.os == Os::Linux {
            image_context(build).write_into(&dist.folder.join("image"))?;
        }
    }
    if wanted(Kind::Npm) {
        dist.add(npm::launcher(level)?)?;
    }
    dist.finish()
}

fn builds(args: &Args) -> Result<Vec<Build>> {
    let mut builds: Vec<Build> = Vec::new();
    for path in binaries(args)? {
        let program = fs::read(&path).with_context(|| format!("cannot read {}", path.display()))?;
        let platform = Platform::of_program(&program)
            .with_context(|| format!("cannot package {}", path.display()))?;
        ensure!(
            builds.iter().all(|build| build.platform.triple != platform.triple),
            "{} is a second binary for {}. Give one for each platform",
            path.display(),
            platform.name(),
        );
        builds.push(Build { platform, path, program, licences: licences::collect(platform)? });
    }
    Ok(builds)
}

fn binaries(args: &Args) -> Result<Vec<PathBuf>> {
    if !args.binary.is_empty() {
        return args.binary.iter().map(|path| real_path(path)).collect();
    }
    let targets = if args.target.is_empty() {
        vec![Platform::here().context("pinfold has no package for this machine")?.triple]
    } else {
        args.target.iter().map(String::as_str).collect()
    };
    let build = |target: &str| {
        build_release(Some(target)).with_context(|| {
            format!(
                "cannot build for {target}. It needs `rustup target add {target}` and a C compiler \
                 for it, which for musl is in Debian's musl-tools; or else the toolchains of \
                 `. .ci/cross/env.sh`"
            )
        })
    };
    targets.into_iter().map(build).collect()
}

/// The container file takes the folder that is named after the processor.
fn image_context(build: &Build) -> Bundle {
    let folder = build.platform.cpu.container_name();
    let mut context = Bundle::default();
    context.file("Dockerfile", include_str!("../../package/Dockerfile"));
    context.program(format!("{folder}/bin/pinfold"), &build.program);
    context.nest(&format!("{folder}/share/doc/pinfold"), &build.licences);
    context
}

/// A file's name and content.
pub type Package = (String, Vec<u8>);

/// The output folder, and the checksums of what this run has put there.
struct Dist {
    folder: PathBuf,
    checksums: BTreeMap<String, String>,
}

impl Dist {
    fn new(folder: PathBuf) -> Self {
        Self { folder, checksums: Default::default() }
    }

    fn add(&mut self, (name, content): Package) -> Result<()> {
        bundle::write(&self.folder.join(&name), &content)?;
        self.checksums.insert(name, hex::encode(sha256(&content)));
        Ok(())
    }

    fn finish(mut self) -> Result<Vec<PathBuf>> {
        let lines: String =
            self.checksums.iter().map(|(name, sum)| format!("{sum}  {name}\n")).collect();
        if !lines.is_empty() {
            self.add(("SHA256SUMS".into(), lines.into()))?;
        }
        Ok(self.checksums.keys().map(|name| self.folder.join(name)).collect())
    }
}
