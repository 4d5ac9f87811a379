//! Who waits for whom: the dependency graph laid over a run's resources.

use foldhash::{HashMap, HashSet};

use crate::{Action, Millis, Resource, ResourceStatus, Run, address};

/// A view of one moment of a run. Terraform orders whole blocks, not instances, and so does this.
pub struct Order<'a> {
    needs: HashMap<&'a str, Vec<&'a str>>,
    needed_by: HashMap<&'a str, Vec<&'a str>>,
    /// For each block, the instance that holds up its dependents: see [`lateness`].
    last: HashMap<String, &'a Resource>,
}

/// Orders resources by how much they hold up others: failed, running, not started, and then the last to finish.
fn lateness(resource: &Resource) -> (u8, Option<Millis>) {
    let rank = match resource.status {
        ResourceStatus::Failed => 3,
        ResourceStatus::Running | ResourceStatus::Unknown => 2,
        _ if is_done(resource) => 0,
        _ => 1,
    };
    (rank, resource.ended_at())
}

fn is_done(resource: &Resource) -> bool {
    resource.status == ResourceStatus::Succeeded
        || matches!(resource.action, Action::Noop | Action::Move | Action::Import | Action::Remove)
}

impl<'a> Order<'a> {
    pub fn new(run: &'a Run) -> Self {
        let mut order = Self { needs: HashMap::default(), needed_by: HashMap::default(), last: HashMap::default() };
        for (block, needs) in &run.dependencies {
            for need in needs {
                order.needs.entry(block).or_default().push(need);
                order.needed_by.entry(need).or_default().push(block);
            }
        }
        for resource in run.resources.values() {
            let last = order.last.entry(address::block(&resource.address)).or_insert(resource);
            if lateness(resource) > lateness(last) {
                *last = resource;
            }
        }
        order
    }

    /// The latest of the resources that must finish before this one starts. Blocks that the run leaves
    /// alone are looked through. Deletions go in the opposite order.
    fn predecessor(&self, resource: &Resource) -> Option<&'a Resource> {
        let deleting = resource.action == Action::Delete;
        let edges = if deleting { &self.needed_by } else { &self.needs };
        let mut pending = edges.get(address::block(&resource.address).as_str())?.clone();
        let mut seen = HashSet::default();
        let mut found = Vec::new();
        while let Some(block) = pending.pop() {
            if seen.insert(block) {
                match self.last.get(block).filter(|other| (other.action == Action::Delete) == deleting) {
                    Some(&other) => found.push(other),
                    None => pending.extend(edges.get(block).into_iter().flatten()),
                }
            }
        }
        found.into_iter().max_by_key(|other| lateness(other))
    }

    /// Follows predecessors from a resource for as long as `keep` holds.
    fn chain(&self, from: &Resource, keep: impl Fn(&Resource) -> bool) -> Vec<&'a Resource> {
        let step = |resource: &Resource| self.predecessor(resource).filter(|other| keep(other));
        std::iter::successors(step(from), |resource| step(resource)).take(self.last.len()).collect()
    }

    /// The unfinished resource that keeps this one from starting.
    pub fn blocker(&self, resource: &Resource) -> Option<&'a Resource> {
        self.predecessor(resource).filter(|other| resource.cycles.is_empty() && !is_done(other))
    }

    /// What a resource that has not started waits for, what that waits for, and so on to the root of the chain.
    pub fn waits_for(&self, resource: &Resource) -> Vec<&'a Resource> {
        if resource.cycles.is_empty() { self.chain(resource, |other| !is_done(other)) } else { Vec::new() }
    }

    /// Planned, with nothing left to wait for but a `-parallelism` slot.
    pub fn is_ready(&self, resource: &Resource) -> bool {
        resource.status == ResourceStatus::Planned
            && resource.cycles.is_empty()
            && !is_done(resource)
            && self.blocker(resource).is_none()
    }

    /// The chain of dependencies that ends in the last resource to finish, first to last.
    pub fn critical_path(&self) -> Vec<&'a Resource> {
        let started = self.last.values().copied().filter(|resource| !resource.cycles.is_empty());
        let end = started.max_by_key(|resource| (resource.ended_at().unwrap_or(Millis::MAX), &resource.address));
        let Some(end) = end else { return Vec::new() };
        let mut path = self.chain(end, |other| !other.cycles.is_empty());
        path.reverse();
        path.push(end);
        path
    }
}
