//! Turns a row into escape sequences. All text reaches the terminal through here.

use std::fmt::Write;

use ratatui_core::style::{Color, Modifier, Style};

use crate::text::{Row, visible};

const MODIFIERS: [(Modifier, u8); 6] = [
    (Modifier::BOLD, 1),
    (Modifier::DIM, 2),
    (Modifier::ITALIC, 3),
    (Modifier::UNDERLINED, 4),
    (Modifier::REVERSED, 7),
    (Modifier::CROSSED_OUT, 9),
];

/// Replaces the cursor's line. The row's own background reaches the edge with no spaces written,
/// which a narrower window would wrap.
pub fn paint(row: &Row, out: &mut String) {
    let mut current = Style::new();
    let mut switch = |style: Style, out: &mut String| {
        if std::mem::replace(&mut current, style) != style {
            select(style, out);
        }
    };
    switch(row.style, out);
    out.push_str("\r\x1b[K");
    for span in row.spans.iter().filter(|span| !span.content.is_empty()) {
        switch(row.style.patch(span.style), out);
        out.push_str(&visible(&span.content));
    }
    switch(Style::new(), out);
}

fn select(style: Style, out: &mut String) {
    out.push_str("\x1b[0");
    for (modifier, code) in MODIFIERS {
        if style.add_modifier.contains(modifier) {
            _ = write!(out, ";{code}");
        }
    }
    for (colour, base) in [(style.fg, 30), (style.bg, 40)] {
        _ = match colour {
            Some(Color::Red) => write!(out, ";{}", base + 1),
            Some(Color::Green) => write!(out, ";{}", base + 2),
            Some(Color::Yellow) => write!(out, ";{}", base + 3),
            Some(Color::Magenta) => write!(out, ";{}", base + 5),
            Some(Color::Cyan) => write!(out, ";{}", base + 6),
            Some(Color::Indexed(index)) => write!(out, ";{};5;{index}", base + 8),
            _ => Ok(()),
        };
    }
    out.push('m');
}
