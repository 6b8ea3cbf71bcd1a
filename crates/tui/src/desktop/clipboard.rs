//! Copies text by the first route that works, and says only what was confirmed.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use pinfold_policy::Platform;

use super::{Programs, Surroundings};

/// Terminals drop a longer sequence, or choke on it.
const MOST_TERMINAL_BYTES: usize = 74_000;

/// Base64 keeps the text clear of the console's code page.
const SET_CLIPBOARD: &str = "$ErrorActionPreference = 'Stop'; Set-Clipboard -Value \
    ([Text.Encoding]::UTF8.GetString([Convert]::FromBase64String([Console]::In.ReadToEnd())))";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Route {
    /// X11's or Windows' own.
    Native,
    /// `wl-copy`, which stays behind to hold the text.
    Wayland,
    Pasteboard,
    PowerShell,
    Tmux,
    /// OSC 52, to which a terminal gives no answer.
    Terminal,
}

pub fn routes(around: &Surroundings) -> Vec<Route> {
    let (local, linux) = (!around.over_ssh(), around.platform == Platform::Linux);
    let all = [
        (Route::Wayland, local && linux && around.has("WAYLAND_DISPLAY")),
        (Route::Native, local && linux && around.has("DISPLAY")),
        (Route::Native, local && around.platform == Platform::Windows),
        (Route::Pasteboard, local && around.platform == Platform::Macos),
        (Route::PowerShell, local && around.in_wsl()),
        (Route::Tmux, around.in_tmux()),
        (Route::Terminal, true),
    ];
    all.into_iter().filter_map(|(route, usable)| usable.then_some(route)).collect()
}

#[derive(Debug, PartialEq, Eq)]
pub enum Copied {
    Clipboard,
    TmuxBuffer,
    /// Nothing confirmed it, and this is left to send to the terminal.
    Unconfirmed(String),
    TooLong,
}

/// Under X11 the text lasts as long as its owner, so this is kept until pinfold ends.
#[derive(Default)]
pub struct Clipboard {
    #[cfg(any(target_os = "linux", windows))]
    native: Option<arboard::Clipboard>,
}

impl Clipboard {
    /// It may block for seconds.
    pub fn copy(&mut self, text: &str, routes: &[Route], programs: &Programs) -> Copied {
        let bytes = text.as_bytes();
        let by = |route: &Route| match route {
            Route::Native => self.copy_natively(text).map(|()| Copied::Clipboard),
            Route::Wayland => programs.run(&["wl-copy"], bytes).map(|_| Copied::Clipboard),
            Route::Pasteboard => programs
                .run(&["/usr/bin/env", "LC_ALL=en_US.UTF-8", "/usr/bin/pbcopy"], bytes)
                .map(|_| Copied::Clipboard),
            Route::PowerShell => programs
                .powershell(SET_CLIPBOARD, STANDARD.encode(text).as_bytes())
                .map(|_| Copied::Clipboard),
            // With `-w`, which came in tmux 3.2, tmux also tells the terminal outside it.
            Route::Tmux => programs
                .run(&["tmux", "load-buffer", "-w", "-"], bytes)
                .or_else(|| programs.run(&["tmux", "load-buffer", "-"], bytes))
                .map(|_| Copied::TmuxBuffer),
            Route::Terminal => (text.len() <= MOST_TERMINAL_BYTES)
                .then(|| Copied::Unconfirmed(format!("\x1b]52;c;{}\x07", STANDARD.encode(text)))),
        };
        routes.iter().find_map(by).unwrap_or(Copied::TooLong)
    }

    #[cfg(any(target_os = "linux", windows))]
    fn copy_natively(&mut self, text: &str) -> Option<()> {
        if self.native.is_none() {
            self.native = arboard::Clipboard::new().ok();
        }
        self.native.as_mut()?.set_text(text).ok()
    }

    #[cfg(not(any(target_os = "linux", windows)))]
    fn copy_natively(&mut self, _: &str) -> Option<()> {
        None
    }
}

#[cfg(test)]
mod tests {
    use Route::{Native, Pasteboard, PowerShell, Terminal, Tmux, Wayland};

    use super::*;

    #[test]
    fn each_place_has_its_order() {
        let cases: [(_, _, &[Route]); 9] = [
            (Platform::Linux, "", &[Terminal]),
            (Platform::Linux, "DISPLAY=:0 TMUX=t", &[Native, Tmux, Terminal]),
            (Platform::Linux, "WAYLAND_DISPLAY=w DISPLAY=:0", &[Wayland, Native, Terminal]),
            (Platform::Linux, "SSH_TTY=t DISPLAY=:10 TMUX=t", &[Tmux, Terminal]),
            (Platform::Linux, "WSL_DISTRO_NAME=d DISPLAY=:0", &[Native, PowerShell, Terminal]),
            (Platform::Linux, "WSL_INTEROP=i SSH_CONNECTION=c", &[Terminal]),
            (Platform::Macos, "DISPLAY=:0", &[Pasteboard, Terminal]),
            (Platform::Windows, "", &[Native, Terminal]),
            (Platform::Windows, "SSH_CONNECTION=c", &[Terminal]),
        ];
        for (platform, variables, expected) in cases {
            assert_eq!(routes(&Surroundings::on(platform, variables)), expected, "{variables}");
        }
    }

    #[test]
    fn the_terminal_confirms_nothing_and_takes_only_so_much() {
        let programs = Programs::new(&Surroundings::linux(""), &[]);
        let copy = |text: &str| Clipboard::default().copy(text, &[Terminal], &programs);
        assert_eq!(copy("hi"), Copied::Unconfirmed("\x1b]52;c;aGk=\x07".into()));
        assert_eq!(copy(&"x".repeat(100_000)), Copied::TooLong);
    }
}
