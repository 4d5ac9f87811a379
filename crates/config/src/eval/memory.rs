//! What the evaluator remembers, what each result rested on, and how much work is left to spend.

use std::cell::{Cell, RefCell};
use std::sync::Arc;

use applywatch_model::Origin;
use foldhash::{HashMap, HashSet};

use super::disk::Reads;
use super::{Evaluator, Scope};
use crate::limits::{DEPTH, STEPS, TOTAL_STEPS};
use crate::syntax::Expr;
use crate::term::{Outcome, Stop, Term, unknown};

/// The sources that a value can rest on, from the firmest to the weakest.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Trust {
    #[default]
    Configuration,
    Plan,
    State,
    /// The old identifier of a resource that the run may replace. Whichever it becomes, it names that resource.
    OldId,
    Assumed,
}

impl From<Trust> for Origin {
    fn from(trust: Trust) -> Self {
        match trust {
            Trust::Configuration => Self::Configuration,
            Trust::Plan => Self::Plan,
            Trust::State => Self::State,
            Trust::OldId | Trust::Assumed => Self::Assumed,
        }
    }
}

/// A piece of syntax, by its place in memory. All syntax outlives the evaluator's memory of it.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct Site(usize);

impl Site {
    pub fn of<T>(syntax: &T) -> Self {
        Self(std::ptr::from_ref(syntax).addr())
    }
}

/// What an evaluation met on its way.
#[derive(Clone, Copy, Default)]
pub struct Trace {
    pub trust: Trust,
    pub reads: Reads,
    /// Something in it is unknown, and may turn out to be an error.
    pub may_fail: bool,
    /// The lowest level of the varying names that it read.
    pub level: Option<usize>,
}

/// An expression, in the module instance of that address.
type Occurrence = (Site, Option<Arc<str>>);

#[derive(Default)]
pub struct Memory {
    /// By address. `None` while it is being worked out.
    named: RefCell<HashMap<String, Option<(Term, Trace)>>>,
    invariant: RefCell<HashMap<Occurrence, (Outcome, Trace)>>,
    /// What was too large for one instance is not tried for the others.
    too_large: RefCell<HashSet<Site>>,
    trace: Cell<Trace>,
    depth: Cell<usize>,
    steps: Cell<usize>,
    total_steps: Cell<usize>,
}

impl Evaluator {
    pub(crate) fn spend(&self, steps: usize) -> Outcome<()> {
        let Memory { steps: own, total_steps: total, .. } = &self.memory;
        own.set(own.get().saturating_add(steps));
        if own.get() > STEPS {
            return Err(Stop::TooLarge);
        }
        total.set(total.get() + steps);
        if total.get() > TOTAL_STEPS { Err(Stop::TooLarge) } else { Ok(()) }
    }

    /// Pays for going once over a value, which is much cheaper than building it.
    pub(crate) fn spend_reading(&self, term: &Term) -> Outcome<()> {
        self.spend(term.summary().weight / 256)
    }

    /// Every recursion passes through here, so any thread's stack is enough.
    pub(super) fn deeper(&self, work: impl FnOnce() -> Outcome) -> Outcome {
        const NEEDED: usize = 512 << 10;
        let depth = self.memory.depth.get();
        if depth >= DEPTH {
            return unknown("a chain of references is too long to follow");
        }
        self.memory.depth.set(depth + 1);
        let outcome = stacker::maybe_grow(NEEDED, 8 * NEEDED, work);
        self.memory.depth.set(depth);
        outcome
    }

    pub(super) fn note(&self, met: Trace) {
        self.memory.trace.update(|trace| Trace {
            trust: trace.trust.max(met.trust),
            reads: trace.reads.and(met.reads),
            may_fail: trace.may_fail || met.may_fail,
            level: trace.level.into_iter().chain(met.level).min(),
        });
    }

    pub(super) fn rest_on(&self, trust: Trust) {
        self.note(Trace { trust, ..Trace::default() });
    }

    /// Keeps what the work meets apart, for the caller to `note` as much of it as counts.
    pub(super) fn traced<T>(&self, work: impl FnOnce() -> T) -> (T, Trace) {
        let outer = self.memory.trace.take();
        let result = work();
        (result, self.memory.trace.replace(outer))
    }

    /// Works out one value on a budget of its own. Whatever goes wrong makes it unknown.
    pub(super) fn isolate(&self, name: &str, site: Site, work: impl FnOnce() -> Outcome) -> (Term, Trace) {
        let is_too_large = self.memory.too_large.borrow().contains(&site);
        let outer = self.memory.steps.take();
        let (outcome, trace) = self.traced(|| if is_too_large { Err(Stop::TooLarge) } else { self.deeper(work) });
        self.memory.steps.set(outer);
        let term = outcome.unwrap_or_else(|stop| {
            if matches!(stop, Stop::TooLarge) {
                self.memory.too_large.borrow_mut().insert(site);
            }
            Term::unknown(stop.reason(name))
        });
        (term, trace)
    }

    /// Works out the value of this address only once.
    pub(super) fn remember(&self, name: String, site: Site, work: impl FnOnce() -> Outcome) -> Term {
        let known = self.memory.named.borrow().get(&name).cloned();
        let (term, trace) = match known {
            Some(Some(known)) => known,
            Some(None) => return Term::unknown(format!("{name} is part of a reference cycle")),
            None => {
                self.memory.named.borrow_mut().insert(name.clone(), None);
                let found = self.isolate(&name, site, work);
                self.memory.named.borrow_mut().insert(name, Some(found.clone()));
                found
            }
        };
        self.note(Trace { trust: trace.trust, reads: trace.reads.behind_a_name(), ..Trace::default() });
        term
    }

    /// Works an expression out only once if it reads nothing that varies between instances or turns of a loop.
    /// This is what keeps `element(aws_instance.web[*].public_ip, count.index)` linear.
    pub(super) fn once_if_invariant(&self, expr: &Expr, scope: &Scope, work: impl FnOnce() -> Outcome) -> Outcome {
        let key = (Site::of(expr), scope.place.call.as_ref().map(|call| call.address.clone()));
        let known = self.memory.invariant.borrow().get(&key).cloned();
        let (outcome, trace) = known.unwrap_or_else(|| {
            let (outcome, mut trace) = self.traced(work);
            trace.level.take_if(|level| *level > scope.level);
            if trace.level.is_none() && !matches!(outcome, Err(Stop::TooLarge)) {
                self.memory.invariant.borrow_mut().insert(key, (outcome.clone(), trace));
            }
            (outcome, trace)
        });
        self.note(trace);
        outcome
    }
}
