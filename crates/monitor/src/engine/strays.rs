//! Works out for which provisioner Terraform dials a host. The core log and the sockets name no resource, so a host
//! that several could own stays a stray, said to be "one of these", until evidence leaves only one.

use std::collections::BTreeSet;
use std::net::IpAddr;

use applywatch_model::time::SECOND;
use applywatch_model::{Arg, Connection, Endpoint, Millis, Origin, Outcome, Protocol};

use super::visit::{Id, Owner, Progress, RETRY_SLACK, Visit};
use super::visits::Visits;
use crate::journal::Journal;
use crate::processes::Socket;

/// Where Terraform talks to registries and state backends.
const SERVICE_PORTS: [u16; 5] = [80, 443, 5432, 6443, 8500];

pub fn is_name(endpoint: &Endpoint) -> bool {
    endpoint.host.parse::<IpAddr>().is_err()
}

impl Visits {
    /// The strays that could be this visit's.
    pub fn strays_of(&self, id: Id) -> impl Iterator<Item = &Visit> {
        self.strays
            .iter()
            .map(|stray| &self.all[stray])
            .filter(move |it| matches!(&it.owner, Owner::OneOf { candidates, .. } if candidates.contains(&id)))
    }

    /// The core log says that an attempt begins.
    pub fn dialled(&mut self, journal: &mut Journal, at: Millis, endpoint: &Endpoint) {
        let idle = |it: &Visit| {
            it.progress == Progress::Waiting
                && it.dialling.since.is_none()
                && it.connection.protocol() == Protocol::Ssh
                && it.is_due_to_dial(at)
        };
        let expected_at = |id: &Id| self.all[id].dialling.retry_at.unwrap_or(self.all[id].started_at);
        if let Some(owner) = self.matching(|it| idle(it) && it.is_at(endpoint)).into_iter().min_by_key(expected_at) {
            let visit = self.get(owner);
            visit.dialling.since = Some(at);
            return visit.learn_endpoint(endpoint, Origin::CoreLog);
        }
        let unplaced = self
            .matching(|it| idle(it) && it.resource().is_some() && !it.knows_host() && it.allows_port(endpoint.port));
        // Terraform sleeps a second at least after a failure, which may have been one that was not told from another's.
        let retrying = self.matching(|it| {
            it.is_at(endpoint) && it.dialling.since.is_some_and(|since| since + SECOND - RETRY_SLACK <= at)
        });
        if retrying.is_empty() {
            let stray = self.add_stray(at, endpoint, unplaced, Origin::CoreLog);
            self.get(stray).dialling.since = Some(at);
            self.settle(journal, at);
        } else {
            self.retried(&retrying, at);
        }
    }

    /// Terraform's own sockets, which stand in for the core log when someone else started it.
    pub fn saw_sockets(&mut self, journal: &mut Journal, at: Millis, sockets: &[Socket]) {
        let own: Vec<_> = sockets.iter().filter(|socket| socket.provider.is_none()).collect();
        for socket in &own {
            let remote = Endpoint { host: socket.remote.ip().to_string(), port: socket.remote.port(), user: None };
            if !self.dials_logged {
                self.saw_socket(at, &remote);
            }
            if socket.established {
                // A name cannot be matched with a socket, unless every socket on its port has been answered.
                let all = own.iter().all(|other| other.established || other.remote.port() != remote.port);
                let hops = self.all.values().filter_map(|visit| visit.first_hop.as_ref());
                for hop in hops.filter(|&hop| *hop == remote || (all && is_name(hop) && hop.port == remote.port)) {
                    self.hosts.entry(hop.clone()).or_default().answered = true;
                }
            }
        }
        // With no socket to its host, Terraform is between two attempts, so the first has failed.
        let held = |hop: &Endpoint| {
            own.iter()
                .any(|it| it.remote.port() == hop.port && (is_name(hop) || it.remote.ip().to_string() == hop.host))
        };
        for visit in self.all.values_mut().filter(|it| !self.dials_logged && it.awaits_first_word() && !it.probing.busy)
        {
            visit.probing.doubt =
                visit.started_at + SECOND / 2 < at && visit.first_hop.as_ref().is_some_and(|hop| !held(hop));
        }
        self.settle(journal, at);
    }

    fn saw_socket(&mut self, at: Millis, remote: &Endpoint) {
        let open =
            |it: &Visit| it.resource().is_some() && matches!(it.progress, Progress::Waiting | Progress::Connected);
        let fits = |it: &Visit| {
            if it.knows_port() { it.allows_port(remote.port) } else { !SERVICE_PORTS.contains(&remote.port) }
        };
        let here = self.matching(|it| open(it) && it.is_direct() && it.is_at(remote) && fits(it));
        if let [only] = here[..] {
            self.get(only).learn_endpoint(remote, Origin::Socket);
        }
        if here.is_empty() && !self.all.values().any(|it| it.first_hop.as_ref() == Some(remote)) {
            // One that dials a name could own any socket, so it counts against certainty too.
            let candidates = self
                .matching(|it| open(it) && it.first_hop.as_ref().is_none_or(is_name) && (fits(it) || !it.is_direct()));
            if candidates.iter().any(|id| !self.all[id].knows_host() && self.all[id].is_direct()) {
                self.add_stray(at, remote, candidates, Origin::Socket);
            }
        }
    }

    fn add_stray(&mut self, at: Millis, endpoint: &Endpoint, candidates: Vec<Id>, origin: Origin) -> Id {
        let mut visits = candidates.iter().map(|id| &self.all[id]);
        let route = |it: &Visit| (it.is_direct(), it.first_hop.clone().filter(|_| !it.is_direct()));
        let shared = visits.next().filter(|first| visits.all(|other| route(other) == route(first)));
        let mut connection = shared.map_or_else(Connection::default, |first| first.connection.clone());
        connection.settings.remove(&Arg::User);
        connection.settings.remove(&Arg::HostKey);
        let later = candidates.iter().map(|id| self.all[id].later).max().unwrap_or_default();
        let probeable = shared.is_some();
        for &id in &candidates {
            self.get(id).changed = true;
        }
        let mut stray = Visit::new(Owner::OneOf { candidates, attempts: Vec::new() }, Progress::Waiting, at);
        stray.later = later;
        stray.connect_as(connection);
        stray.learn_endpoint(endpoint, origin);
        // Without one way there that holds for every candidate, a probe could test the wrong one.
        stray.first_hop.take_if(|_| !probeable);
        self.insert(stray)
    }

    /// Gives strays to their owners, for as long as one answer leads to another.
    pub fn settle(&mut self, journal: &mut Journal, at: Millis) {
        loop {
            self.share_hosts();
            let Some((stray, owner)) = self.next_settled() else { break };
            let Some(Visit {
                owner: Owner::OneOf { candidates, attempts },
                endpoint: Some(endpoint),
                dialling,
                probing,
                ..
            }) = self.remove(stray)
            else {
                break;
            };
            for candidate in candidates {
                self.all.entry(candidate).and_modify(|it| it.changed = true);
            }
            self.strike(owner);
            let origin = if self.dials_logged { Origin::CoreLog } else { Origin::Socket };
            let visit = self.get(owner);
            visit.learn_endpoint(&endpoint, origin);
            if visit.progress == Progress::Waiting {
                (visit.dialling, visit.probing.doubt) = (dialling, probing.doubt);
            }
            self.publish(journal, owner, at);
            for attempt in attempts {
                if attempt.outcome == Outcome::Connected && self.get(owner).progress == Progress::Waiting {
                    self.get(owner).progress = Progress::Connected;
                }
                self.record(journal, owner, attempt);
            }
        }
        for id in self.matching(|it| it.progress == Progress::Succeeded && it.knows_host()) {
            self.publish(journal, id, at);
            self.strike(id);
            self.remove(id);
        }
    }

    /// A resource's provisioners that take their host from one line have one host.
    fn share_hosts(&mut self) {
        for id in self.matching(|it| !it.knows_host() && it.resource().is_some()) {
            let visit = &self.all[&id];
            let mut siblings =
                visit.resource().into_iter().flat_map(|it| self.of(it)).map(|sibling| &self.all[sibling]);
            let known = siblings.find(|it| it.knows_host() && it.shares_host_with(visit));
            if let Some((endpoint, host)) =
                known.and_then(|it| it.endpoint.clone().zip(it.connection.settings.get(&Arg::Host)))
            {
                let origin = host.origin;
                self.get(id).learn(Arg::Host, &endpoint.host, origin);
            }
        }
    }

    /// Takes a visit out of every stray's candidates.
    fn strike(&mut self, id: Id) {
        for stray in &self.strays {
            if let Some(Owner::OneOf { candidates, .. }) = self.all.get_mut(stray).map(|it| &mut it.owner) {
                candidates.retain(|&candidate| candidate != id);
            }
        }
    }

    /// A stray and its owner: a candidate that is now known to be at that host or, where as many strays dial one
    /// host as there are candidates for them, any of those.
    fn next_settled(&self) -> Option<(Id, Id)> {
        let strays = || {
            self.strays.iter().map(|&id| (id, &self.all[&id])).filter_map(|(id, visit)| match &visit.owner {
                Owner::OneOf { candidates, .. } => Some((id, visit.endpoint.as_ref()?, candidates)),
                Owner::Provisioner { .. } => None,
            })
        };
        // A candidate that is known to be elsewhere is none, unless it dials a name, which could be any address.
        let possible = |id: &&Id, endpoint: &Endpoint| {
            self.all.get(id).is_none_or(|it| {
                !it.knows_host()
                    || it.is_at(endpoint)
                    || (!self.dials_logged && it.first_hop.as_ref().is_none_or(is_name))
            })
        };
        strays().find_map(|(stray, endpoint, candidates)| {
            let left: Vec<Id> = candidates.iter().filter(|id| possible(id, endpoint)).copied().collect();
            let placed =
                left.iter().find(|id| self.all.get(id).is_some_and(|it| it.knows_host() && it.is_at(endpoint)));
            let twins = || strays().filter(|(_, other, _)| *other == endpoint);
            let owners: BTreeSet<_> = twins().flat_map(|(.., all)| all).filter(|id| possible(id, endpoint)).collect();
            let unplaced =
                |id: &&Id| self.all.get(id).is_some_and(|it| !it.knows_host() && (self.dials_logged || it.is_direct()));
            let forced = left.first().filter(|id| owners.len() <= twins().count() && unplaced(id));
            Some((stray, *placed.or(forced)?))
        })
    }
}
