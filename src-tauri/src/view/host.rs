//! A host and port to show, with which of the two was only assumed.

use applywatch_model::{Arg, Hop, Origin, Provenance, Target};
use serde::Serialize;
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, TS)]
#[serde(rename_all = "snake_case")]
#[ts(export)]
pub enum Assumed {
    Host,
    Port,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, TS)]
#[ts(export)]
pub struct Host {
    /// `203.0.113.10:22`, or what is known instead.
    pub label: String,
    pub assumed: Option<Assumed>,
    /// False for a host that is empty or unknown.
    pub can_probe: bool,
}

impl Host {
    pub fn target(target: &Target) -> Self {
        let can_probe = target.endpoint().is_some();
        Self { label: target.label(), assumed: assumed(target, Arg::Host, Arg::Port).filter(|_| can_probe), can_probe }
    }

    /// Nothing for a hop that the connection does not have.
    pub fn at(target: &Target, hop: Hop) -> Option<Self> {
        let (endpoint, host, port) = match hop {
            Hop::Target => return Some(Self::target(target)),
            Hop::Bastion => (&target.bastion, Arg::BastionHost, Arg::BastionPort),
            Hop::Proxy => (&target.proxy, Arg::ProxyHost, Arg::ProxyPort),
        };
        Some(Self { label: endpoint.as_ref()?.to_string(), assumed: assumed(target, host, port), can_probe: true })
    }
}

fn assumed(target: &Target, host: Arg, port: Arg) -> Option<Assumed> {
    let given = |arg| target.values.iter().find(|it| it.arg == arg);
    // In place of a port that is unknown, the default is shown.
    let doubtful = |it: &Provenance| it.origin == Origin::Assumed || it.unknown.is_some();
    // A hop without a port of its own has the target's, and only the `connection` block shows that it has none.
    let inherited = || target.source.is_none() || given(Arg::Port).is_some_and(doubtful);
    if given(host).is_some_and(doubtful) {
        return Some(Assumed::Host);
    }
    given(port).map_or_else(inherited, doubtful).then_some(Assumed::Port)
}

#[cfg(test)]
mod tests {
    use applywatch_model::Connection;

    use super::*;

    #[test]
    fn only_what_was_not_seen_is_assumed() {
        let mut connection = Connection::default();
        let mut after = |arg, value, origin| {
            connection.learn(arg, value, origin);
            [Hop::Target, Hop::Bastion].map(|hop| Host::at(&connection.target(), hop).and_then(|host| host.assumed))
        };
        assert_eq!(after(Arg::BastionHost, "b", Origin::Stream), [None, Some(Assumed::Port)]);
        assert_eq!(after(Arg::Host, "a", Origin::Assumed)[0], Some(Assumed::Host));
        assert_eq!(after(Arg::Host, "c", Origin::Stream)[0], Some(Assumed::Port));
        assert_eq!(after(Arg::Port, "22", Origin::CoreLog), [None, Some(Assumed::Port)]);
        assert_eq!(after(Arg::BastionPort, "22", Origin::CoreLog), [None, None]);
    }
}
