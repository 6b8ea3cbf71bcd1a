//! Colours, by what they mean.

use pinfold_config::ThemeChoice;
use ratatui_core::style::{Color, Style};

use crate::desktop::Surroundings;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Theme {
    /// No colour: only bold, dim, italics and underlines.
    Plain,
    /// The terminal's own sixteen colours, which suit a background that is not known.
    Basic,
    Dark,
    Light,
}

/// A colour in each of the basic, dark and light themes.
type Hue = (Color, u8, u8);

const BLUE: Hue = (Color::Cyan, 110, 25);
const GREEN: Hue = (Color::Green, 114, 28);
const RED: Hue = (Color::Red, 210, 160);
const AMBER: Hue = (Color::Yellow, 179, 130);
const VIOLET: Hue = (Color::Magenta, 182, 91);
const TEAL: Hue = (Color::Cyan, 116, 30);

impl Theme {
    /// The theme to start with. If it is `Basic`, the terminal is worth asking.
    pub fn choose(choice: ThemeChoice, around: &Surroundings) -> Self {
        match choice {
            _ if around.has("NO_COLOR") => Self::Plain,
            ThemeChoice::Dark => Self::Dark,
            ThemeChoice::Light => Self::Light,
            ThemeChoice::Auto => match around.get("COLORFGBG").rsplit(';').next() {
                Some("0" | "8") => Self::Dark,
                Some("7" | "15") => Self::Light,
                _ => Self::Basic,
            },
        }
    }

    fn paint(self, (basic, dark, light): Hue) -> Style {
        match self {
            Self::Plain => Style::new(),
            Self::Basic => Style::new().fg(basic),
            Self::Dark => Style::new().fg(Color::Indexed(dark)),
            Self::Light => Style::new().fg(Color::Indexed(light)),
        }
    }

    pub fn accent(self) -> Style {
        self.paint(BLUE)
    }

    pub fn good(self) -> Style {
        self.paint(GREEN)
    }

    pub fn bad(self) -> Style {
        self.paint(RED)
    }

    pub fn warning(self) -> Style {
        self.paint(AMBER)
    }

    pub fn keyword(self) -> Style {
        self.paint(VIOLET)
    }

    pub fn code(self) -> Style {
        self.paint(TEAL)
    }

    pub fn quiet(self) -> Style {
        match self {
            Self::Plain | Self::Basic => Style::new().dim(),
            Self::Dark | Self::Light => self.paint((Color::Reset, 245, 242)),
        }
    }

    /// The background of what the user writes.
    pub fn band(self) -> Style {
        match self {
            Self::Plain | Self::Basic => Style::new(),
            Self::Dark => Style::new().bg(Color::Indexed(236)),
            Self::Light => Style::new().bg(Color::Indexed(255)),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn no_color_outranks_the_setting_which_outranks_the_terminal() {
        let choose = |choice, variables| Theme::choose(choice, &Surroundings::linux(variables));
        assert_eq!(choose(ThemeChoice::Dark, "NO_COLOR=1"), Theme::Plain);
        assert_eq!(choose(ThemeChoice::Dark, "NO_COLOR= COLORFGBG=0;15"), Theme::Dark);
        assert_eq!(choose(ThemeChoice::Auto, "COLORFGBG=0;default;15"), Theme::Light);
        assert_eq!(choose(ThemeChoice::Auto, ""), Theme::Basic);
    }
}
