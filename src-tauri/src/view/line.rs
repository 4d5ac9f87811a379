//! A line of output as text and colours, with no escape sequence left in it.

use anstream::adapter::WinconBytes;
use anstyle::{Color, Effects, Style};
use applywatch_model::Millis;
use serde::Serialize;
use ts_rs::TS;

/// Text, its terminal colour from 0 to 7, and whether it is bold.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Piece(String, Option<u8>, bool);

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Line(Millis, Vec<Piece>);

/// The nearest of the eight basic colours: the page has a shade of each that is legible in either theme.
fn colour(style: Style) -> Option<u8> {
    let mix = |[red, green, blue]: [u8; 3]| {
        let lit = |part: u8| u8::from(part > red.max(green).max(blue) / 2);
        lit(red) | lit(green) << 1 | lit(blue) << 2
    };
    match style.get_fg_color()? {
        Color::Ansi(basic) => Some(anstyle::Ansi256Color::from_ansi(basic).0 % 8),
        Color::Ansi256(anstyle::Ansi256Color(index @ ..16)) => Some(index % 8),
        Color::Ansi256(anstyle::Ansi256Color(index @ ..232)) => Some(mix([36, 6, 1].map(|by| (index - 16) / by % 6))),
        Color::Ansi256(_) => None,
        Color::Rgb(anstyle::RgbColor(red, green, blue)) => Some(mix([red, green, blue])),
    }
}

impl Line {
    pub fn of(at: Millis, text: &str) -> Self {
        // A progress bar redraws itself after a carriage return, and a terminal would show the last drawing.
        let drawn = text.trim_end_matches('\r').rsplit('\r').next().unwrap_or_default();
        let piece = |(style, text): (Style, String)| {
            Piece(applywatch_report::plain(&text), colour(style), style.get_effects().contains(Effects::BOLD))
        };
        Self(at, WinconBytes::new().extract_next(drawn.as_bytes()).map(piece).collect())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn colours_stay_and_other_sequences_go() {
        let line = Line::of(0, "10%\r\x1b]0;title\x07\x1b[1;32mok\x1b[0m <b>\x1b[2J\x1b[38;5;196mno\r");
        let expected = [("ok", Some(2), true), (" <b>", None, false), ("no", Some(1), false)];
        assert_eq!(line.1, expected.map(|(text, colour, bold)| Piece(text.to_owned(), colour, bold)));
    }
}
