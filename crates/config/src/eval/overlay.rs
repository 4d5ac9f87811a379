//! Joins what the configuration writes for an attribute with what the plan or the state holds for it.

use super::Evaluator;
use crate::term::{Data, Entries, MapKind, Outcome, SeqKind, Term};
use crate::value::Reference;

fn entries(term: &Term) -> Option<&Entries> {
    if let Data::Map(map) = &term.data { Some(&map.entries) } else { None }
}

fn is_block(term: &Term) -> bool {
    matches!(&term.data, Data::Map(map) if matches!(map.kind, MapKind::Open(_)))
}

pub fn has_blocks(term: &Term) -> bool {
    term.items().is_ok_and(|items| items.iter().any(is_block))
}

/// In a JSON file any object may be a nested block, to which the provider adds members.
pub fn as_blocks(term: &Term, at: &Reference) -> Term {
    let opened = match &term.data {
        Data::Map(map) if map.kind == MapKind::Object => {
            let entries = map.entries.iter().map(|(name, it)| (name.clone(), as_blocks(it, &at.member(name))));
            Term::map(MapKind::Open(at.clone()), entries)
        }
        Data::Seq(seq) if seq.kind == SeqKind::Tuple => {
            Term::seq(seq.kind, seq.items.iter().enumerate().map(|(index, it)| as_blocks(it, &at.element(index))))
        }
        _ => return term.clone(),
    };
    opened.marked(term.sensitive)
}

/// No argument that both know has different values.
fn agree(a: &Term, b: &Term) -> bool {
    let Some((a, b)) = entries(a).zip(entries(b)) else { return false };
    a.iter().all(|(name, a)| match (a.to_text(), b.get(name).map(Term::to_text)) {
        (Ok(a), Some(Ok(b))) => a == b,
        _ => true,
    })
}

impl Evaluator {
    /// The same block on the other side. A provider may keep blocks as a set, so their positions prove nothing.
    fn partner<'a>(&self, block: &Term, siblings: usize, others: Option<&'a Term>) -> Outcome<Option<&'a Term>> {
        let others = others.and_then(|others| others.items().ok()).unwrap_or_default();
        self.spend(others.len())?;
        let mut found = others.iter().filter(|other| (siblings == 1 && others.len() == 1) || agree(block, other));
        Ok(found.next().filter(|_| siblings == others.len() && found.next().is_none()))
    }

    /// A planned value with its unknown parts taken from the argument, which may say what they refer to.
    pub(super) fn completed(&self, planned: &Term, own: Option<&Term>, at: &Reference) -> Outcome {
        let own = own.filter(|own| !own.is_null());
        let completed = match &planned.data {
            _ if planned.summary().known => planned.clone(),
            Data::Map(map) => {
                let member = |name: &str, planned| {
                    self.completed(planned, own.and_then(entries).and_then(|it| it.get(name)), &at.member(name))
                };
                let members = map.entries.iter().map(|(name, planned)| Ok((name.clone(), member(name, planned)?)));
                Term::map(MapKind::Foreign, members.collect::<Outcome<Vec<_>>>()?)
            }
            Data::Seq(seq) => match own {
                Some(own) if own.members().is_ok() && seq.items.iter().any(Term::is_unknown) => own.clone(),
                _ => {
                    let items = seq.items.iter().enumerate().map(|(index, item)| {
                        self.completed(item, self.partner(item, seq.items.len(), own)?, &at.element(index))
                    });
                    Term::seq(SeqKind::Foreign, items.collect::<Outcome<Vec<_>>>()?)
                }
            },
            _ => own.cloned().unwrap_or_else(|| Term::awaited(at.clone())),
        };
        Ok(completed.marked(own.is_some_and(|own| own.sensitive)))
    }

    /// Nested blocks with the members that they do not write taken from the old object.
    pub(super) fn extended(&self, own: &Term, prior: &Term) -> Outcome {
        let blocks = own.items()?;
        let extend = |block: &Term| {
            let partner = self.partner(block, blocks.len(), Some(prior))?;
            let (Data::Map(written), Some(old)) = (&block.data, partner.and_then(entries)) else {
                return Ok(block.clone());
            };
            let mut members = old.clone();
            for (name, value) in written.entries.iter().filter(|(_, value)| !value.is_null()) {
                let old = old.get(name).filter(|_| has_blocks(value));
                members.insert(name.clone(), old.map_or_else(|| Ok(value.clone()), |old| self.extended(value, old))?);
            }
            Ok(Term::map(written.kind.clone(), members))
        };
        Ok(Term::seq(SeqKind::Foreign, blocks.iter().map(extend).collect::<Outcome<Vec<_>>>()?).marked(own.sensitive))
    }
}
