//! Editors render every text as Markdown. These keep a path, a command or its output as it is.

/// No line of `text` can close the fence.
pub(super) fn fenced(language: &str, text: &str) -> String {
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or_default();
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}{language}\n{}\n{fence}", text.strip_suffix('\n').unwrap_or(text))
}

/// For sentences, which an editor would not wrap inside a fence.
pub(super) fn escaped(text: &str) -> String {
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        match c {
            '\\' | '`' | '*' | '_' | '[' | '<' | '&' | '~' | '#' => safe.push('\\'),
            '\n' => safe.push_str("  "),
            _ => {}
        }
        safe.push(c);
    }
    safe
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_stays_text() {
        assert_eq!(fenced("sh", "a\n````\n![x](y)\n"), "`````sh\na\n````\n![x](y)\n`````");
        assert_eq!(escaped("<!-- ![x](y) ~/a_b"), r"\<!-- !\[x](y) \~/a\_b");
    }
}
