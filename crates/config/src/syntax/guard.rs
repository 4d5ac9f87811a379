//! Refuses, in one pass, the text on which the parser would take more than linear time.

use crate::Problem;
use crate::ProblemKind::Unread;
use crate::limits::{NESTING, OBJECT_ENTRIES};

/// After a syntax error the parser reads a chain's second or later operand twice, so such chains
/// inside each other double its work at each level.
const CHAINS: usize = 10;

#[derive(Clone, Copy)]
enum Mode<'a> {
    /// A body or an object, where a line break ends an expression.
    Braces,
    Brackets,
    Quoted,
    /// Text up to this delimiter, or to the end of a template file.
    Lines(Option<&'a [u8]>),
}

struct Frame<'a> {
    mode: Mode<'a>,
    entries: usize,
    in_entry: bool,
    operators: usize,
    /// How many of the enclosing frames are in the middle of a chain.
    chains: usize,
}

enum Move<'a> {
    Stay,
    Open(Mode<'a>),
    Close,
}

impl<'a> Frame<'a> {
    fn new(mode: Mode<'a>, chains: usize) -> Self {
        Self { mode, entries: 0, in_entry: false, operators: 0, chains }
    }

    /// How many bytes to pass, and where that leads.
    fn step(&mut self, rest: &'a [u8]) -> (usize, Move<'a>) {
        match (self.mode, rest) {
            (Mode::Braces | Mode::Brackets, _) => self.code(rest),
            (_, [b'$', b'$', b'{', ..] | [b'%', b'%', b'{', ..]) => (3, Move::Stay),
            (_, [b'$' | b'%', b'{', ..]) => (2, Move::Open(Mode::Brackets)),
            (Mode::Quoted, [b'\\', ..]) => (2, Move::Stay),
            (Mode::Quoted, [b'"', ..]) => (1, Move::Close),
            (Mode::Lines(Some(end)), [b'\n', line @ ..]) => {
                let indent = line.iter().take_while(|&&byte| byte == b' ' || byte == b'\t').count();
                if word(&line[indent..]) == end { (1 + indent, Move::Close) } else { (1, Move::Stay) }
            }
            _ => (1, Move::Stay),
        }
    }

    fn code(&mut self, rest: &'a [u8]) -> (usize, Move<'a>) {
        let until =
            |end: &[u8]| rest.windows(end.len()).skip(1).position(|it| it == end).map_or(rest.len(), |at| at + 1);
        let in_braces = matches!(self.mode, Mode::Braces);
        match rest {
            [b'#', ..] | [b'/', b'/', ..] => return (until(b"\n"), Move::Stay),
            [b'/', b'*', ..] => return (until(b"*/") + 2, Move::Stay),
            [b'<', b'<', b'-', name @ ..] | [b'<', b'<', name @ ..] => {
                return (2, Move::Open(Mode::Lines(Some(word(name)))));
            }
            [b'"', ..] => return (1, Move::Open(Mode::Quoted)),
            [b'{', ..] => return (1, Move::Open(Mode::Braces)),
            [b'[' | b'(', ..] => return (1, Move::Open(Mode::Brackets)),
            [b'}' | b']' | b')', ..] => return (1, Move::Close),
            [byte, ..] if *byte == b',' || (*byte == b'\n' && in_braces) => {
                (self.in_entry, self.operators) = (false, 0);
            }
            [b'=' | b':', ..] if in_braces && !self.in_entry => {
                (self.in_entry, self.entries) = (true, self.entries + 1);
            }
            [b'&', b'&', ..]
            | [b'|', b'|', ..]
            | [b'=' | b'!', b'=', ..]
            | [b'+' | b'-' | b'*' | b'/' | b'%' | b'<' | b'>', ..] => self.operators += 1,
            _ => {}
        }
        (1, Move::Stay)
    }
}

fn word(text: &[u8]) -> &[u8] {
    let is_part = |byte: &&u8| byte.is_ascii_alphanumeric() || matches!(byte, b'_' | b'-' | 0x80..);
    &text[..text.iter().take_while(is_part).count()]
}

pub fn check(text: &str, is_template: bool) -> Result<(), Problem> {
    let mut outer = Vec::new();
    let mut frame = Frame::new(if is_template { Mode::Lines(None) } else { Mode::Braces }, 0);
    let mut rest = text.as_bytes();
    while !rest.is_empty() {
        let (length, next) = frame.step(rest);
        rest = rest.get(length..).unwrap_or_default();
        match next {
            Move::Stay if frame.entries > OBJECT_ENTRIES && !outer.is_empty() => {
                return Err(Unread.because(format!("an object has more than {OBJECT_ENTRIES} entries")));
            }
            Move::Stay => {}
            Move::Open(mode) => {
                let inner = Frame::new(mode, frame.chains + usize::from(frame.operators > 1));
                // A string and its interpolation are two frames here, and one level to the parser.
                if outer.len() > 2 * NESTING || inner.chains > CHAINS {
                    return Err(Unread.because("it is nested too deeply"));
                }
                outer.push(std::mem::replace(&mut frame, inner));
            }
            Move::Close => frame = outer.pop().unwrap_or(frame),
        }
    }
    Ok(())
}
