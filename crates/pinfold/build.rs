//! Links the binary so that it starts quickly on Linux.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs};

const STAND_INS: [(&str, &str); 3] = [
    ("libc.so", "GROUP(-l:libc.a -lgcc_eh -lgcc)"),
    ("libm.so", "INPUT(-l:libm.a)"),
    ("libgcc_s.so", "INPUT(-lgcc_eh -lgcc)"),
];

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::rustc-check-cfg=cfg(static_glibc)");
    let target = env::var("TARGET").expect("cargo sets TARGET");
    if target.ends_with("-linux-musl") {
        keep_the_start_together();
    } else if target.ends_with("-linux-gnu")
        && env::var("HOST") == Ok(target)
        && can_link_statically()
    {
        link_glibc_statically();
    }
}

/// `cargo xtask start-order` writes the script, and says why.
fn keep_the_start_together() {
    const SCRIPT: &str = "start-order.ld";
    let folder = PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").expect("cargo names the crate"));
    println!("cargo::rerun-if-changed={SCRIPT}");
    println!("cargo::rustc-link-arg-bins=-T");
    println!("cargo::rustc-link-arg-bins={}", folder.join(SCRIPT).display());
}

/// The sandbox adds so little to a command that the dynamic loader would be a seventh of it.
///
/// Cargo cannot turn on `crt-static` for one binary, and procedural macros do not build with it.
/// So each shared library that rustc names is shadowed by a linker script for its archive.
fn link_glibc_statically() {
    let folder = PathBuf::from(env::var_os("OUT_DIR").expect("cargo sets OUT_DIR"));
    for (name, script) in STAND_INS {
        fs::write(folder.join(name), script).expect("OUT_DIR is writable");
    }
    for argument in ["-static", "-no-pie", &format!("-L{}", folder.display())] {
        println!("cargo::rustc-link-arg-bins={argument}");
    }
    println!("cargo::rustc-cfg=static_glibc");
}

/// Some distributions package the archive apart. Only since 2.34 does it hold the whole library,
/// name look-ups included.
fn can_link_statically() -> bool {
    let answer = |program, argument| {
        let output = Command::new(program).arg(argument).output().ok()?;
        String::from_utf8(output.stdout).ok()
    };
    let archive = answer("cc", "-print-file-name=libc.a").unwrap_or_default();
    let version = answer("getconf", "GNU_LIBC_VERSION").unwrap_or_default();
    let minor = version.trim().split('.').nth(1).and_then(|minor| minor.parse::<u32>().ok());
    Path::new(archive.trim()).is_absolute() && minor.is_some_and(|minor| minor >= 34)
}
