//! Templates, with their white space as Terraform leaves it.
//!
//! The parser ignores `~`, and its handling of `<<-` drops carriage returns and misjudges some indentation.
//! So the text is taken from the file again, and laid out here.

use hcl_edit::Span as _;
use hcl_edit::template::{Directive, Element, ForTemplateExpr, Strip, Template};

use super::native::Reducer;
use super::{Expr, Loop, Part};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Layout {
    Quoted,
    /// A heredoc or a file, in which `~` reaches no further than one line.
    Lines,
    /// `<<-`
    Indented,
}

enum Token<'a> {
    Text(String),
    Tag(Tag<'a>, Strip),
}

enum Tag<'a> {
    Value(&'a hcl_edit::expr::Expression),
    If(&'a hcl_edit::expr::Expression),
    For(&'a ForTemplateExpr),
    /// Ends a branch or a loop. Every `if` has two.
    End,
}

fn strip(tokens: &mut [Token]) {
    for at in 1..tokens.len() {
        match &mut tokens[at - 1..=at] {
            [Token::Text(text), Token::Tag(_, strip)] if strip.strip_start() => text.truncate(text.trim_end().len()),
            [Token::Tag(_, strip), Token::Text(text)] if strip.strip_end() => *text = text.trim_start().to_owned(),
            _ => {}
        }
    }
}

fn unindent(tokens: &mut [Token]) {
    let mut starts_line = true;
    let mut lines = Vec::new();
    for token in tokens {
        match token {
            Token::Tag(..) if starts_line => return,
            Token::Tag(..) => {}
            Token::Text(text) => {
                let ends_line = text.ends_with('\n');
                if starts_line && !(ends_line && text.trim().is_empty()) {
                    lines.push(text);
                }
                starts_line = ends_line;
            }
        }
    }
    let indent = lines.iter().map(|line| line.chars().take_while(|c| c.is_whitespace()).count()).min().unwrap_or(0);
    for line in lines {
        *line = line.chars().skip(indent).collect();
    }
}

impl Reducer<'_> {
    pub(super) fn template(self, template: &Template, layout: Layout) -> Expr {
        // A lone interpolation keeps its value's type.
        if let Some(Element::Interpolation(only)) = template.as_single_element() {
            return self.expr(&only.expr);
        }
        let mut tokens = Vec::new();
        self.flatten(template, layout, &mut tokens);
        strip(&mut tokens);
        if layout == Layout::Indented {
            unindent(&mut tokens);
        }
        self.assemble(&mut tokens.into_iter())
    }

    fn flatten<'a>(self, template: &'a Template, layout: Layout, tokens: &mut Vec<Token<'a>>) {
        for element in template {
            match element {
                Element::Literal(text) if layout == Layout::Quoted => tokens.push(Token::Text(text.value().clone())),
                Element::Literal(text) => {
                    let written = text.span().and_then(|span| self.0.get(span)).unwrap_or_default();
                    let lines = written.split_inclusive('\n');
                    tokens.extend(lines.map(|line| Token::Text(line.replace("$${", "${").replace("%%{", "%{"))));
                }
                Element::Interpolation(it) => tokens.push(Token::Tag(Tag::Value(&it.expr), it.strip)),
                Element::Directive(directive) => match &**directive {
                    Directive::If(it) => {
                        tokens.push(Token::Tag(Tag::If(&it.if_expr.cond_expr), it.if_expr.strip));
                        self.flatten(&it.if_expr.template, layout, tokens);
                        tokens.push(Token::Tag(
                            Tag::End,
                            it.else_expr.as_ref().map_or(it.endif_expr.strip, |it| it.strip),
                        ));
                        if let Some(otherwise) = &it.else_expr {
                            self.flatten(&otherwise.template, layout, tokens);
                        }
                        tokens.push(Token::Tag(Tag::End, it.endif_expr.strip));
                    }
                    Directive::For(it) => {
                        tokens.push(Token::Tag(Tag::For(&it.for_expr), it.for_expr.strip));
                        self.flatten(&it.for_expr.template, layout, tokens);
                        tokens.push(Token::Tag(Tag::End, it.endfor_expr.strip));
                    }
                },
            }
        }
    }

    /// Takes tokens up to the next `End` of this level.
    fn assemble(self, tokens: &mut std::vec::IntoIter<Token>) -> Expr {
        let mut parts = Vec::new();
        let mut text = String::new();
        let flush = |text: &mut String| (!text.is_empty()).then(|| Part::Value(Expr::text(&std::mem::take(text))));
        while let Some(token) = tokens.next() {
            let part = match token {
                Token::Text(more) => {
                    text.push_str(&more);
                    continue;
                }
                Token::Tag(Tag::End, _) => break,
                Token::Tag(Tag::Value(value), _) => Part::Value(self.expr(value)),
                Token::Tag(Tag::If(condition), _) => Part::Value(Expr::Conditional(Box::new([
                    self.expr(condition),
                    self.assemble(tokens),
                    self.assemble(tokens),
                ]))),
                Token::Tag(Tag::For(it), _) => {
                    let key = it.key_var.as_ref().map(|name| name.as_str().to_owned());
                    let (value, collection) = (it.value_var.as_str().to_owned(), self.expr(&it.collection_expr));
                    Part::For(Loop { key, value, collection }, self.assemble(tokens))
                }
            };
            parts.extend(flush(&mut text).into_iter().chain([part]));
        }
        if parts.is_empty() {
            return Expr::text(&text);
        }
        parts.extend(flush(&mut text));
        Expr::Template(parts)
    }
}
