//! Text that cannot command a terminal or reorder what is around it.

pub(crate) use applywatch_view::is_unsafe;

fn is_layout(c: char) -> bool {
    matches!(c, '\n' | '\t')
}

/// The text without escape sequences, control characters or bidirectional controls. Newlines and tabs stay.
pub fn plain(text: &str) -> String {
    let mut plain = String::with_capacity(text.len());
    // Piece by piece, so that a sequence left open hides no more than the rest of its line.
    for piece in text.split_inclusive(is_layout) {
        let body = piece.trim_end_matches(is_layout);
        plain.extend(anstream::adapter::strip_str(body).flat_map(|text| text.split(is_unsafe)));
        plain.push_str(&piece[body.len()..]);
    }
    plain
}

/// As [`plain`], for a value that must not start a line of its own.
pub fn one_line(text: &str) -> String {
    plain(text).replace(is_layout, " ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_text_and_layout_are_left() {
        let hostile = "\x1b[31mred\x1b[0m\t\x1b]0;title\x07a\u{9b}\u{202e}b\r\n\x1b]open\nnext\0";
        assert_eq!(plain(hostile), "red\tab\n\nnext");
        assert_eq!(one_line("a\nb\tc"), "a b c");
    }
}
