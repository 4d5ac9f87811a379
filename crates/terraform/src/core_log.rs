//! The few lines of Terraform's debug log that tell of connections. The rest holds secrets, and is never kept.

use applywatch_model::{Endpoint, Millis};

use crate::failure::{self, Failure};

/// None of these lines names a resource.
pub enum Line {
    /// An attempt begins, whether directly or through a bastion or proxy.
    Dialling(Endpoint),
    /// The bastion has let Terraform in, and is asked to reach the target.
    Forwarding {
        bastion: Endpoint,
        target: Endpoint,
    },
    /// Some target's port has answered.
    Established,
    /// Some attempt has logged in.
    LoggedIn,
    Failed(Failure),
}

fn endpoint(text: &str) -> Option<Endpoint> {
    let (host, port) = text.rsplit_once(':')?;
    Some(Endpoint { host: Endpoint::bare(host).to_owned(), port: port.parse().ok()?, user: None })
}

/// Reads a line such as `2027-01-02T08:06:01.588Z [DEBUG] Connecting to example.test:22 for SSH`.
pub fn parse(line: &str) -> Option<(Millis, Line)> {
    let (time, rest) = line.split_once(" [")?;
    let message = rest.split_once(']')?.1.trim();
    let line = if let Some(error) = message.strip_prefix("retryable error: ") {
        Line::Failed(failure::parse(error)?)
    } else if let Some(target) = message.strip_prefix("Connecting to ") {
        Line::Dialling(endpoint(target.strip_suffix(" for SSH")?)?)
    } else if let Some(hops) = message.strip_prefix("Connecting via bastion (") {
        let (bastion, target) = hops.split_once(") to host: ")?;
        Line::Forwarding { bastion: endpoint(bastion)?, target: endpoint(target)? }
    } else if message.starts_with("Connection established. Handshaking") {
        Line::Established
    } else if message == "starting ssh KeepAlives" {
        Line::LoggedIn
    } else {
        return None;
    };
    Some((time.parse::<jiff::Timestamp>().ok()?.as_millisecond(), line))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_dial_has_its_port_and_its_time_in_any_zone() {
        let Some((at, Line::Dialling(to))) =
            parse("1970-01-01T01:00:02.500+0100 [DEBUG] Connecting to [2001:db8::1]:2200 for SSH")
        else {
            panic!("not read as a dial");
        };
        assert_eq!((at, to.host.as_str(), to.port), (2500, "2001:db8::1", 2200));
    }

    #[test]
    fn other_lines_are_dropped() {
        assert!(parse(r#"2027-01-02T08:06:01.588Z [INFO]  CLI args: []string{"-var", "password=x"}"#).is_none());
        assert!(parse("2027-01-02T08:06:01.588Z [DEBUG] Connecting to bastion: 198.18.0.2:22").is_none());
    }
}
