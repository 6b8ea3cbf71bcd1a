//! The six platforms, and what each packaging system calls them.

use std::env::consts;

use anyhow::{Context, Result, bail, ensure};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Os {
    Linux,
    Macos,
    Windows,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Cpu {
    X64,
    Arm64,
}

#[derive(Debug)]
pub struct Platform {
    pub os: Os,
    pub cpu: Cpu,
    pub triple: &'static str,
    /// A static binary suits every C library, so on Linux there is a tag for each.
    pub wheel_tags: &'static [&'static str],
}

pub const PLATFORMS: &[Platform] = &[
    Platform {
        os: Os::Linux,
        cpu: Cpu::X64,
        triple: "x86_64-unknown-linux-musl",
        wheel_tags: &["manylinux2014_x86_64", "manylinux_2_17_x86_64", "musllinux_1_1_x86_64"],
    },
    Platform {
        os: Os::Linux,
        cpu: Cpu::Arm64,
        triple: "aarch64-unknown-linux-musl",
        wheel_tags: &["manylinux2014_aarch64", "manylinux_2_17_aarch64", "musllinux_1_1_aarch64"],
    },
    Platform {
        os: Os::Macos,
        cpu: Cpu::X64,
        triple: "x86_64-apple-darwin",
        wheel_tags: &["macosx_11_0_x86_64"],
    },
    Platform {
        os: Os::Macos,
        cpu: Cpu::Arm64,
        triple: "aarch64-apple-darwin",
        wheel_tags: &["macosx_11_0_arm64"],
    },
    Platform {
        os: Os::Windows,
        cpu: Cpu::X64,
        triple: "x86_64-pc-windows-msvc",
        wheel_tags: &["win_amd64"],
    },
    Platform {
        os: Os::Windows,
        cpu: Cpu::Arm64,
        triple: "aarch64-pc-windows-msvc",
        wheel_tags: &["win_arm64"],
    },
];

impl Platform {
    pub fn here() -> Option<&'static Self> {
        PLATFORMS.iter().find(|platform| {
            platform.os.name() == consts::OS && platform.triple.starts_with(consts::ARCH)
        })
    }

    /// Read from the program itself, so that none can end up in another platform's package.
    pub fn of_program(program: &[u8]) -> Result<&'static Self> {
        let (os, machine) = match program {
            [0x7f, b'E', b'L', b'F', 2, 1, ..] => (Os::Linux, number(program, 0x12, 2)?),
            [0xcf, 0xfa, 0xed, 0xfe, ..] => (Os::Macos, number(program, 4, 4)?),
            [b'M', b'Z', ..] => (Os::Windows, number(program, number(program, 0x3c, 4)? + 4, 2)?),
            _ => bail!("it is not a 64-bit program for Linux, macOS or Windows"),
        };
        let cpu = match (os, machine) {
            (Os::Linux, 62) | (Os::Macos, 0x0100_0007) | (Os::Windows, 0x8664) => Cpu::X64,
            (Os::Linux, 183) | (Os::Macos, 0x0100_000c) | (Os::Windows, 0xaa64) => Cpu::Arm64,
            _ => bail!("its processor is neither x86-64 nor arm64"),
        };
        ensure!(
            os != Os::Linux || !needs_loader(program)?,
            "it is linked dynamically, so it would not run on every Linux. Build it for musl"
        );
        let found = PLATFORMS.iter().find(|platform| (platform.os, platform.cpu) == (os, cpu));
        Ok(found.expect("each system is there with each processor"))
    }

    pub fn name(&self) -> String {
        format!("{}-{}", self.os.name(), self.cpu.name())
    }

    pub fn program_name(&self) -> &'static str {
        if self.os == Os::Windows { "pinfold.exe" } else { "pinfold" }
    }
}

impl Os {
    fn name(self) -> &'static str {
        match self {
            Self::Linux => "linux",
            Self::Macos => "macos",
            Self::Windows => "windows",
        }
    }

    /// The values of Node's `process.platform` that take this build.
    pub fn node_names(self) -> &'static [&'static str] {
        match self {
            Self::Linux => &["linux", "android"],
            Self::Macos => &["darwin"],
            Self::Windows => &["win32"],
        }
    }
}

impl Cpu {
    /// Also Node's `process.arch`.
    pub fn name(self) -> &'static str {
        match self {
            Self::X64 => "x64",
            Self::Arm64 => "arm64",
        }
    }

    pub fn container_name(self) -> &'static str {
        match self {
            Self::X64 => "amd64",
            Self::Arm64 => "arm64",
        }
    }
}

fn needs_loader(elf: &[u8]) -> Result<bool> {
    const PT_INTERP: u64 = 3;
    let (table, size, count) =
        (number(elf, 0x20, 8)?, number(elf, 0x36, 2)?, number(elf, 0x38, 2)?);
    for index in 0..count {
        if number(elf, table.saturating_add(index * size), 4)? == PT_INTERP {
            return Ok(true);
        }
    }
    Ok(false)
}

/// A little-endian field.
fn number(program: &[u8], offset: u64, width: usize) -> Result<u64> {
    let field = program.get(usize::try_from(offset)?..).and_then(|rest| rest.get(..width));
    let field = field.context("it is cut short")?;
    Ok(field.iter().rev().fold(0, |value, &byte| value << 8 | u64::from(byte)))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn header(fields: &[(usize, &[u8])]) -> Vec<u8> {
        let mut header = vec![0; 256];
        for (offset, bytes) in fields {
            header[*offset..][..bytes.len()].copy_from_slice(bytes);
        }
        header
    }

    fn elf(machine: u8, segment: u8) -> Vec<u8> {
        let table: [(usize, &[u8]); 3] = [(0x20, &[64]), (0x36, &[56]), (0x38, &[2])];
        let rest: [(usize, &[u8]); 3] =
            [(0, b"\x7fELF\x02\x01"), (0x12, &[machine]), (64 + 56, &[segment])];
        header(&[table, rest].concat())
    }

    fn programs() -> [Vec<u8>; 6] {
        let mach = |cpu| header(&[(0, &[0xcf, 0xfa, 0xed, 0xfe, cpu, 0, 0, 1])]);
        let pe = |cpu| header(&[(0, b"MZ"), (0x3c, &[128]), (128, b"PE\0\0\x64"), (133, &[cpu])]);
        [elf(62, 1), elf(183, 1), mach(7), mach(12), pe(0x86), pe(0xaa)]
    }

    #[test]
    fn a_header_names_its_platform() {
        let names = programs().map(|program| Platform::of_program(&program).unwrap().name());
        assert_eq!(
            names.join(" "),
            "linux-x64 linux-arm64 macos-x64 macos-arm64 windows-x64 windows-arm64"
        );
    }

    #[test]
    fn what_would_not_run_is_refused() {
        let refusal = |program: &[u8]| Platform::of_program(program).unwrap_err().to_string();
        assert!(refusal(&elf(62, 3)).contains("linked dynamically"));
        assert!(refusal(&elf(243, 1)).contains("neither x86-64 nor arm64"));
        assert!(refusal(&elf(62, 1)[..100]).contains("cut short"));
        assert!(refusal(b"#!/bin/sh\n").contains("not a 64-bit program"));
    }

    #[test]
    fn the_release_workflow_builds_each_platform() {
        let workflow = include_str!("../../../.github/workflows/release.yml");
        assert!(PLATFORMS.iter().all(|platform| workflow.contains(platform.triple)));
    }

    proptest! {
        #![proptest_config(pinfold_testkit::seeded(256))]

        #[test]
        fn a_damaged_header_never_changes_the_system(
            index in 0..6usize,
            place in 6..248usize,
            bytes: [u8; 8],
        ) {
            let mut program = programs()[index].clone();
            program[place..][..8].copy_from_slice(&bytes);
            if let Ok(platform) = Platform::of_program(&program) {
                prop_assert_eq!(platform.os, PLATFORMS[index].os);
            }
        }
    }
}
