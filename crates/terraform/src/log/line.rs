//! All that one line says without the lines around it.

use std::borrow::Cow;

use applywatch_model::Kind;

use super::human::Phrase;
use super::lines::Raw;
use super::prefix::{self, Prefix};
use super::stream::{self, Parsed};
use super::time::Stamp;

pub struct Line<'a> {
    pub offset: usize,
    pub stamp: Option<Stamp>,
    pub unit: Option<&'a str>,
    /// Without prefixes and colours.
    pub text: Cow<'a, str>,
    pub body: Body,
}

pub enum Body {
    Message(stream::Message),
    Human(Phrase),
    TooLong,
}

impl<'a> Line<'a> {
    pub fn parse(raw: &Raw<'a>) -> Self {
        let offset = raw.offset;
        let Some(text) = raw.text else {
            return Self { offset, stamp: None, unit: None, text: Cow::Borrowed(""), body: Body::TooLong };
        };
        // Files that were joined together have a byte order mark in the middle.
        let text = text.trim_end_matches('\r').trim_start_matches('\u{feff}');
        let (Prefix { stamp, unit }, coloured) =
            if text.starts_with('{') { (Prefix::default(), text) } else { prefix::strip(text) };
        let is_bare = coloured.starts_with('{') && coloured.ends_with('}') || !coloured.contains('\x1b');
        let text = if is_bare { Cow::Borrowed(coloured) } else { console::strip_ansi_codes(coloured) };
        let body = match if text.starts_with('{') { stream::parse(&text) } else { Parsed::Foreign } {
            Parsed::Message(message) => Body::Message(message),
            Parsed::Broken(headline) => Body::Human(Phrase::Event(Kind::Log { text: format!("{headline}…") })),
            Parsed::Private => Body::Human(Phrase::Private),
            Parsed::Foreign => Body::Human(Phrase::parse(text.trim_end(), coloured)),
        };
        Self { offset, stamp, unit, text, body }
    }
}
