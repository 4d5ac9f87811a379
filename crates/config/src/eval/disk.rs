//! Whether a file, as we read it, is what Terraform reads. A run can write files, and Terraform evaluates a
//! connection only when its provisioner starts.

use std::cell::RefCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use applywatch_model::Millis;
use foldhash::HashMap;

use super::memory::Trace;
use super::{Evaluator, Instance};
use crate::load::Declared;
use crate::syntax::Block;
use crate::writers::{self, Writer};

/// A provisioner that Terraform has started.
#[derive(Clone, Copy)]
pub struct Start {
    /// Among the provisioners of its cycle.
    pub position: usize,
    pub at: Millis,
    pub run_began_at: Millis,
}

/// When the newest of the files behind a value was written.
#[derive(Clone, Copy, Default)]
pub struct Reads {
    /// Of those that the expression reads itself.
    direct: Option<Millis>,
    /// Of those behind a local, a variable, an output or an attribute, which Terraform may read at any earlier time.
    named: Option<Millis>,
}

impl Reads {
    pub fn and(self, other: Self) -> Self {
        Self { direct: self.direct.max(other.direct), named: self.named.max(other.named) }
    }

    pub fn behind_a_name(self) -> Self {
        Self { direct: None, named: self.direct.max(self.named) }
    }

    pub fn any(self) -> bool {
        self.direct.or(self.named).is_some()
    }

    /// Whether a file may have been written after Terraform read it for this provisioner.
    pub fn are_newer_than(self, start: Start) -> bool {
        self.direct > Some(start.at) || self.named > Some(start.run_began_at)
    }
}

/// A file's time and size, if it exists.
type Stamp = Option<(SystemTime, u64)>;

fn stamp(path: &Path) -> Stamp {
    let metadata = path.metadata().ok()?;
    Some((metadata.modified().ok()?, metadata.len()))
}

#[derive(Default)]
pub struct Disk {
    /// The configuration's writers that may still run, by position. Absent if all may.
    pending: Option<Vec<usize>>,
    /// As each was when it was first read.
    stamps: RefCell<HashMap<PathBuf, Stamp>>,
    /// By block: another that may write before it.
    preceded: RefCell<HashMap<String, Option<Arc<str>>>>,
}

fn is_repeated(declared: &Declared) -> bool {
    ["count", "for_each"].iter().any(|name| declared.block.body.attribute(name).is_some())
}

impl Evaluator {
    /// Says which blocks the run has yet to act on, so that the others are known to write no file.
    #[must_use]
    pub fn with_pending(mut self, is_pending: impl Fn(&str) -> bool) -> Self {
        let writers = self.config.writers.iter().enumerate();
        let pending = writers.filter(|(_, writer)| writer.block.as_deref().is_none_or(&is_pending));
        self.disk.pending = Some(pending.map(|(position, _)| position).collect());
        self
    }

    /// Whether a file that the run can write has changed since this evaluator read it.
    pub fn is_outdated(&self) -> bool {
        self.disk.stamps.borrow().iter().any(|(path, old)| stamp(path) != *old)
    }

    /// Every look at a file passes through here.
    pub(crate) fn look_at<T>(&self, path: &Path, look: impl FnOnce(&Path) -> T) -> T {
        if self.config.writers.is_empty() && self.config.is_complete() {
            return look(path);
        }
        // A write during the look must both outdate the evaluator and date the value.
        self.disk.stamps.borrow_mut().entry(path.to_owned()).or_insert_with(|| stamp(path));
        let found = look(path);
        let age = stamp(path).and_then(|(time, _)| time.duration_since(UNIX_EPOCH).ok()).unwrap_or_default();
        let direct = Some(age.as_millis().try_into().unwrap_or(Millis::MAX));
        self.note(Trace { reads: Reads { direct, named: None }, ..Trace::default() });
        found
    }

    /// What may write a file before Terraform comes to one of an instance's provisioners, or else to its arguments.
    pub(super) fn writer_before(&self, instance: &Instance, provisioner: Option<&Block>) -> Option<Arc<str>> {
        if !self.config.is_complete() {
            return Some("a part of the configuration that was not read".into());
        }
        let name = |writer: &Writer| writer.block.as_deref().unwrap_or("a removed block").into();
        let first = self.pending_writers().next()?;
        if instance.destroying {
            return Some(name(first));
        }
        let own = format!("{}{}", self.config.modules[instance.place.module].prefix, instance.declared.name);
        let blocks = instance.declared.block.body.blocks("provisioner");
        if blocks.take_while(|&it| provisioner.is_some_and(|end| !std::ptr::eq(it, end))).any(writers::writes) {
            return Some(own.into());
        }
        let mut preceded = self.disk.preceded.borrow_mut();
        let found = preceded.entry(own).or_insert_with_key(|own| {
            // Terraform orders nothing between the instances of one block, or of one module.
            let mut calls = std::iter::successors(instance.place.call.as_ref(), |call| call.place.call.as_ref());
            let has_twins = calls.any(|call| is_repeated(&call.declared));
            let mut later = self.config.graph().followers(own);
            later.extend((!is_repeated(&instance.declared)).then_some(own.as_str()));
            let is_later =
                |it: &Writer| it.is_ordered && it.block.as_deref().is_some_and(|block| later.contains(block));
            self.pending_writers().find(|writer| has_twins || !is_later(writer)).map(name)
        });
        found.clone()
    }

    fn pending_writers(&self) -> impl Iterator<Item = &Writer> {
        let (all, pending) = (&self.config.writers, &self.disk.pending);
        let listed = pending.iter().flatten().map(|&position| &all[position]);
        listed.chain(all.iter().take_while(|_| pending.is_none()))
    }
}
