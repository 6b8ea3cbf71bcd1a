//! Takes an image from the clipboard.

use std::path::Path;

use pinfold_policy::Platform;

use super::{Programs, Surroundings};

const SAVE_IMAGE: &str = "$ErrorActionPreference = 'Stop'; \
    [Console]::OutputEncoding = New-Object Text.UTF8Encoding; \
    Add-Type -AssemblyName System.Windows.Forms, System.Drawing; \
    $path = Join-Path $env:TEMP ([IO.Path]::GetRandomFileName() + '.png'); \
    [Windows.Forms.Clipboard]::GetImage().Save($path, [Drawing.Imaging.ImageFormat]::Png); $path";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Source {
    Wayland,
    X11,
    Pasteboard,
    /// It saves a temporary PNG, whose path WSL must map.
    PowerShell,
}

/// Over SSH there is none: the user's clipboard is on another machine.
pub fn sources(around: &Surroundings) -> Vec<Source> {
    let linux = around.platform == Platform::Linux;
    let all = [
        (Source::PowerShell, around.platform == Platform::Windows || around.in_wsl()),
        (Source::Wayland, linux && around.has("WAYLAND_DISPLAY")),
        (Source::X11, linux && around.has("DISPLAY")),
        (Source::Pasteboard, around.platform == Platform::Macos),
    ];
    let usable = all.into_iter().filter(|&(_, usable)| usable && !around.over_ssh());
    usable.map(|(source, _)| source).collect()
}

/// The bytes of a PNG, or what to tell the user. It may block for seconds.
pub fn paste(sources: &[Source], programs: &Programs) -> Result<Vec<u8>, String> {
    let found = sources
        .iter()
        .filter_map(|source| source.read(programs))
        .find(|png| png.starts_with(b"\x89PNG"));
    found.ok_or_else(|| {
        let problem = match sources.first() {
            None => "There is no clipboard here",
            Some(Source::Wayland) => "The clipboard holds no image, or wl-paste is not installed",
            Some(Source::X11) => "The clipboard holds no image, or xclip is not installed",
            Some(_) => "The clipboard holds no image",
        };
        format!("{problem}. To attach a file, paste its path.")
    })
}

impl Source {
    fn read(self, programs: &Programs) -> Option<Vec<u8>> {
        match self {
            Self::Wayland => programs.run(&["wl-paste", "--type", "image/png"], b""),
            Self::X11 => {
                programs.run(&["xclip", "-selection", "clipboard", "-t", "image/png", "-o"], b"")
            }
            Self::Pasteboard => {
                let script = ["/usr/bin/osascript", "-e", "the clipboard as «class PNGf»"];
                let printed = String::from_utf8_lossy(&programs.run(&script, b"")?).into_owned();
                let digits = printed.split_once("PNGf")?.1;
                hex::decode(digits.trim_end_matches(|end: char| !end.is_ascii_hexdigit())).ok()
            }
            Self::PowerShell => {
                let printed = String::from_utf8(programs.powershell(SAVE_IMAGE, b"")?).ok()?;
                let spelling = printed.trim_start_matches('\u{feff}').trim();
                let path = pinfold_paths::local_path(Path::new(spelling)).ok()?;
                let png = std::fs::read(&path).ok();
                _ = std::fs::remove_file(&path);
                png
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_place_has_its_sources() {
        let cases: [(_, _, &[Source]); 5] = [
            (Platform::Linux, "WAYLAND_DISPLAY=w DISPLAY=:0", &[Source::Wayland, Source::X11]),
            (Platform::Linux, "WSL_DISTRO_NAME=d DISPLAY=:0", &[Source::PowerShell, Source::X11]),
            (Platform::Linux, "SSH_TTY=t DISPLAY=:10", &[]),
            (Platform::Macos, "", &[Source::Pasteboard]),
            (Platform::Windows, "", &[Source::PowerShell]),
        ];
        for (platform, variables, expected) in cases {
            assert_eq!(sources(&Surroundings::on(platform, variables)), expected, "{variables}");
        }
    }
}
