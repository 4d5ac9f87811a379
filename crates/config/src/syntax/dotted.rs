//! The one common mistake that the parser lets through: an address without quotes, which it takes for a number
//! with indexes.

use hcl_edit::Span as _;
use hcl_edit::expr::{Traversal, TraversalOperator};
use hcl_edit::structure::Body;
use hcl_edit::visit::{Visit, visit_traversal};

use crate::{Problem, ProblemKind};

/// The offset of the first `.0.1`. Terraform reads `0.1` there as one number, and refuses it.
struct First(Option<usize>);

impl Visit for First {
    fn visit_traversal(&mut self, traversal: &Traversal) {
        for pair in traversal.operators.windows(2) {
            let are_indexes = pair.iter().all(|it| matches!(it.value(), TraversalOperator::LegacyIndex(_)));
            let touching = pair[0].span().zip(pair[1].span()).filter(|(left, right)| left.end == right.start);
            self.0 = self.0.or(touching.filter(|_| are_indexes).map(|(left, _)| left.start));
        }
        visit_traversal(self, traversal);
    }
}

pub fn check(parsed: &Body, text: &str) -> Result<(), Problem> {
    let mut first = First(None);
    first.visit_body(parsed);
    let Some(offset) = first.0 else { return Ok(()) };
    let line = text.get(..offset).unwrap_or_default().split('\n').count();
    Err(ProblemKind::Mistake.because(format!("a number with several dots at line {line} needs quotes")))
}
