//! Tells a user who is looking elsewhere that pinfold waits for them.

use std::time::Duration;

use pinfold_config::{NotifyCondition, NotifyMethod};

use super::Surroundings;
use crate::text::{first_bytes, visible};

/// Where focus is not reported, a user who has typed nothing for this long counts as away.
const AWAY_AFTER: Duration = Duration::from_secs(5);
const LONGEST_MESSAGE: usize = 200;

/// `focused` is what the terminal last reported, if it ever has.
pub fn is_due(condition: NotifyCondition, focused: Option<bool>, since_key: Duration) -> bool {
    condition == NotifyCondition::Always || focused.map_or(since_key >= AWAY_AFTER, |is| !is)
}

/// What to send to the terminal.
pub fn sequence(method: NotifyMethod, around: &Surroundings, message: &str) -> String {
    let osc9 = method == NotifyMethod::Osc9 || (method == NotifyMethod::Auto && shows_osc9(around));
    // A message that began with a number could be taken for one of ConEmu's commands.
    let message = visible(first_bytes(message.lines().next().unwrap_or_default(), LONGEST_MESSAGE));
    match (osc9, around.in_tmux()) {
        (false, _) => "\x07".to_owned(),
        (true, false) => format!("\x1b]9;pinfold: {message}\x07"),
        (true, true) => format!("\x1bPtmux;\x1b\x1b]9;pinfold: {message}\x07\x1b\\"),
    }
}

/// tmux replaces `TERM` and `TERM_PROGRAM`, and SSH passes only `TERM` and `LC_TERMINAL` on.
fn shows_osc9(around: &Surroundings) -> bool {
    let marks = [
        "GHOSTTY_RESOURCES_DIR",
        "ITERM_SESSION_ID",
        "KITTY_WINDOW_ID",
        "WARP_IS_LOCAL_SHELL_SESSION",
        "WEZTERM_PANE",
    ];
    match around.get("TERM_PROGRAM") {
        "ghostty" | "iTerm.app" | "WarpTerminal" | "WezTerm" => true,
        "" | "tmux" => {
            matches!(around.get("TERM"), "xterm-ghostty" | "xterm-kitty" | "wezterm")
                || around.get("LC_TERMINAL") == "iTerm2"
                || around.has_any(&marks)
        }
        _ => false,
    }
}

#[cfg(test)]
mod tests {
    use pinfold_policy::Platform;

    use super::*;

    const OSC9: &str = "\x1b]9;pinfold: done\x07";

    fn auto(variables: &str) -> String {
        sequence(NotifyMethod::Auto, &Surroundings::linux(variables), "done\nmore")
    }

    #[test]
    fn each_terminal_gets_what_it_understands() {
        for program in ["ghostty", "iTerm.app", "WarpTerminal", "WezTerm"] {
            assert_eq!(auto(&format!("TERM_PROGRAM={program}")), OSC9);
        }
        for variables in
            ["TERM=xterm-kitty", "SSH_TTY=t TERM=xterm-ghostty", "SSH_TTY=t LC_TERMINAL=iTerm2"]
        {
            assert_eq!(auto(variables), OSC9);
        }
        let others = [
            "",
            "TERM_PROGRAM=Apple_Terminal",
            "TERM_PROGRAM=vscode KITTY_WINDOW_ID=1",
            "TMUX=t",
            "WSL_DISTRO_NAME=d WT_SESSION=s",
        ];
        others.into_iter().for_each(|variables| assert_eq!(auto(variables), "\x07"));
        let windows = Surroundings::on(Platform::Windows, "WT_SESSION=s");
        assert_eq!(sequence(NotifyMethod::Auto, &windows, "done"), "\x07");
        assert_eq!(sequence(NotifyMethod::Osc9, &windows, "done"), OSC9);
        assert_eq!(sequence(NotifyMethod::Bel, &Surroundings::linux("TERM=wezterm"), ""), "\x07");
    }

    #[test]
    fn tmux_is_asked_to_pass_it_on() {
        let wrapped = format!("\x1bPtmux;\x1b{OSC9}\x1b\\");
        assert_eq!(auto("TMUX=t TERM_PROGRAM=tmux KITTY_WINDOW_ID=1"), wrapped);
    }

    #[test]
    fn a_message_cannot_end_its_sequence() {
        let sent = sequence(NotifyMethod::Osc9, &Surroundings::linux(""), "a\x07\x1b[2J");
        assert_eq!(sent, "\x1b]9;pinfold: a␇␛[2J\x07");
    }

    #[test]
    fn unfocused_does_not_mean_never_where_focus_is_unknown() {
        let due = |focused, seconds| {
            is_due(NotifyCondition::Unfocused, focused, Duration::from_secs(seconds))
        };
        assert!(due(Some(false), 0) && due(None, 9));
        assert!(!due(Some(true), 9) && !due(None, 1));
        assert!(is_due(NotifyCondition::Always, Some(true), Duration::ZERO));
    }
}
