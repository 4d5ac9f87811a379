//! Who is at the far end of a filter, and whether a rule is about them.

use ipnet::IpNet;

use super::{Origin, Trip};
use crate::filter::Peer;
use crate::machine::{Address, Machine, Scope};
use crate::range;
use crate::read::Link;

#[derive(Clone, Copy)]
pub enum Party<'a> {
    /// This machine, by a public address that we never try to learn.
    Internet,
    /// This machine, outside the host's network, by any address.
    Outside,
    Machine(&'a Address),
    /// It could be anywhere, the host's own subnet included.
    Unseen,
}

/// How well a rule fits, from worst to best.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Fit {
    No,
    /// Only if this machine happens to be in a range or a group.
    Narrow,
    Unsure,
    Yes,
}

/// A range with a prefix this short is a way of writing everything, such as `0.0.0.0/1` or `2000::/3`.
const NEARLY_EVERYTHING: u8 = 3;

impl Fit {
    pub fn of(holds: bool) -> Self {
        if holds { Self::Yes } else { Self::No }
    }
}

impl<'a> Trip<'a> {
    /// The scope of the host's address, corrected by what is known of it.
    pub(super) fn scope(&self) -> Scope {
        let address = self.end.address;
        let outside = matches!(self.origin, Origin::Here)
            && address.site.network.ours().is_some_and(|network| self.catalog.is_new(network));
        match (address.scope, address.ip().map(|ip| range::is_private(&ip))) {
            (Scope::Public, _) if self.end.name.is_dns() && !outside => Scope::Unknown,
            (Scope::Public, Some(true)) => Scope::External,
            (Scope::External, Some(false)) => Scope::Public,
            (scope, _) => scope,
        }
    }

    pub(super) fn party(&self) -> Party<'a> {
        match (self.origin, self.scope()) {
            (Origin::Here, Scope::Public) => Party::Internet,
            (Origin::Here, Scope::External) => Party::Outside,
            (Origin::Bastion(bastion), scope) => self.way_out(bastion, scope).map_or(Party::Unseen, Party::Machine),
            _ => Party::Unseen,
        }
    }

    /// The address from which a bastion reaches the host, where there is no doubt of it.
    fn way_out(&self, bastion: &'a Machine, scope: Scope) -> Option<&'a Address> {
        let target = self.end.address;
        let mut alike = bastion.addresses.iter().filter(|own| own.scope == scope && own.v6 == target.v6);
        match scope {
            Scope::Public if !target.v6 => alike.next(),
            Scope::Private if alike.clone().all(|own| own.site.network.key().is_some()) => {
                let mut inside = alike.filter(|own| own.site.network == target.site.network);
                inside.next().filter(|_| inside.next().is_none())
            }
            _ => None,
        }
    }

    /// Whether this machine has a specific route into a range.
    pub(super) fn is_near(&self, range: &IpNet) -> bool {
        self.vantage.networks.iter().any(|network| range::overlap(network, range))
    }

    pub(super) fn fit(&self, peer: &Peer, party: Party) -> Fit {
        match (peer, party) {
            (Peer::Anyone, _) | (Peer::Internet, Party::Internet) => Fit::Yes,
            (Peer::Range(range), _) => self.fit_range(range, party),
            (Peer::Network | Peer::Member(_), Party::Internet | Party::Outside) => Fit::No,
            (Peer::Internet, Party::Machine(address)) => Fit::of(address.scope == Scope::Public),
            (Peer::Network, Party::Machine(address)) => Fit::of(address.scope == Scope::Private),
            (Peer::PublicMember(_), Party::Internet) => Fit::Narrow,
            (Peer::Member(label) | Peer::PublicMember(label), Party::Machine(address)) => {
                fit_label(label, &address.labels)
            }
            _ => Fit::Unsure,
        }
    }

    fn fit_range(&self, range: &IpNet, party: Party) -> Fit {
        match party {
            _ if range::is_v6(range) != self.end.address.v6 => Fit::No,
            _ if range.prefix_len() == 0 => Fit::Yes,
            Party::Machine(address) if address.scope == Scope::Private => match address.range() {
                Some(own) if range.contains(&own) => Fit::Yes,
                Some(own) if !own.contains(range) => Fit::No,
                _ => Fit::Unsure,
            },
            Party::Internet | Party::Machine(_) if range::is_private(range) => Fit::No,
            Party::Internet | Party::Outside if range.prefix_len() > NEARLY_EVERYTHING && !self.is_near(range) => {
                Fit::Narrow
            }
            _ => Fit::Unsure,
        }
    }
}

fn fit_label(label: &Link, labels: &[Link]) -> Fit {
    match label {
        _ if labels.is_empty() => Fit::No,
        Link::Ours(_) | Link::Outside(_) if labels.contains(label) => Fit::Yes,
        Link::Ours(_) if !labels.iter().any(Link::is_unknown) => Fit::No,
        _ => Fit::Unsure,
    }
}
