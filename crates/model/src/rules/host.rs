//! Hosts that are empty, or that are not a host at all.

use std::net::Ipv6Addr;

use super::settings::{firmness, written};
use crate::{Arg, Code, Connection, Endpoint, Finding, Hop, Lookup, Verdict};

/// Why a text cannot be dialled. It prints as the rest of a sentence about the argument.
#[derive(Clone, Copy, Debug, PartialEq, Eq, strum::Display)]
pub enum HostFlaw {
    #[strum(to_string = "is a list turned into text")]
    List,
    #[strum(to_string = "is a URL")]
    Url,
    #[strum(to_string = "has a prefix length")]
    PrefixLength,
    #[strum(to_string = "includes a user")]
    User,
    #[strum(to_string = "includes a port")]
    Port,
    #[strum(to_string = "has spaces or a line break in it")]
    Spaces,
    #[strum(to_string = "is an expression in quotes, which Terraform takes for a name")]
    QuotedExpression,
    #[strum(to_string = "is a link-local IPv6 address without a zone")]
    NoZone,
    #[strum(to_string = "is an IPv6 address of a form that Terraform does not put in brackets")]
    NoBrackets,
    #[strum(to_string = "has characters that no host name has")]
    Characters,
}

/// What keeps Terraform from dialling `written`. It does accept one host in brackets.
pub fn host_flaw(written: &str) -> Option<HostFlaw> {
    let host = Endpoint::bare(written);
    let (address, zone) = host.split_once('%').map_or((host, None), |(address, zone)| (address, Some(zone)));
    if let Ok(address) = address.parse::<Ipv6Addr>() {
        let unbracketed = host == written && (zone.is_some() || address.to_ipv4_mapped().is_some());
        let zoneless = address.is_unicast_link_local() && zone.is_none();
        return zoneless.then_some(HostFlaw::NoZone).or(unbracketed.then_some(HostFlaw::NoBrackets));
    }
    Some(match host {
        _ if is_expression(host) => HostFlaw::QuotedExpression,
        _ if host.is_empty() || host.contains(',') || (host != written && host.contains(['"', '\''])) => HostFlaw::List,
        _ if host.contains("://") => HostFlaw::Url,
        _ if host.contains('/') => HostFlaw::PrefixLength,
        _ if host.contains(char::is_whitespace) => HostFlaw::Spaces,
        _ if host.contains('@') => HostFlaw::User,
        _ if host.rsplit_once(':').is_some_and(|(_, port)| port.parse::<u16>().is_ok()) => HostFlaw::Port,
        _ if host.contains(|c: char| !c.is_alphanumeric() && !"-_.".contains(c)) => HostFlaw::Characters,
        _ => return None,
    })
}

/// `self.example.com` could be a name, but no top-level domain has an underscore, and none is called `ip`.
fn is_expression(host: &str) -> bool {
    let last = host.rsplit_once('.').map_or("", |(_, last)| last);
    let attribute = ["ip", "address", "dns", "fqdn", "host", "hostname"].iter().any(|word| last.ends_with(word));
    let rooted = ["self.", "var.", "each.", "module."].iter().any(|root| host.starts_with(root));
    host.contains("${") || (attribute && last.contains('_')) || (rooted && (last.contains('_') || last == "ip"))
}

pub(super) fn findings(connection: &Connection, addresses: &[(String, String)]) -> Vec<Finding> {
    let hops = [Hop::Target, Hop::Bastion].into_iter();
    let malformed = hops.filter_map(|hop| malformed(connection, hop));
    let unset = connection.get(Arg::Host) == Lookup::Unset;
    unset.then(|| empty(connection, addresses)).into_iter().chain(malformed).collect()
}

pub(super) fn empty(connection: &Connection, addresses: &[(String, String)]) -> Finding {
    let verdict = firmness(connection, &[Arg::Host]);
    let (summary, advice) = match written(connection, Arg::Host) {
        Some(expression) if expression != "\"\"" => (
            format!("The host is empty: {expression} has no value when the provisioner runs."),
            "Use an address that is set by then.",
        ),
        _ => ("The host is empty.".to_owned(), "Set host in the connection block to an address of the machine."),
    };
    let mut finding = Finding::new(Code::HostEmpty, verdict, summary, advice).source(connection.source_of(Arg::Host));
    finding
        .evidence
        .extend(addresses.iter().map(|(attribute, address)| format!("The resource has {attribute} = {address}.")));
    if written(connection, Arg::Host).is_some_and(|expression| expression.contains("azurerm_public_ip.")) {
        finding = finding.evidence("Azure gives a dynamic public address no value until a running machine uses it.");
        return finding.paste("# in the azurerm_public_ip\nallocation_method = \"Static\"");
    }
    match addresses.first() {
        Some((attribute, _)) => finding.paste(format!("host = self.{attribute}")),
        None => finding.evidence("No address of the resource is known."),
    }
}

fn malformed(connection: &Connection, hop: Hop) -> Option<Finding> {
    let (arg, port) = hop.address();
    let value = connection.get(arg).known()?;
    let flaw = host_flaw(value)?;
    let expression = written(connection, arg).map_or_else(|| format!("{value:?}"), str::to_owned);
    let (advice, paste) = match flaw {
        HostFlaw::List => ("Take one element of the list, before it becomes text.", one_element(&expression)),
        HostFlaw::Url => ("Give only the name.", format!("regex(\"://([^/:]+)\", {expression})[0]")),
        HostFlaw::PrefixLength => ("Drop the prefix length.", format!("split(\"/\", {expression})[0]")),
        HostFlaw::User => ("Give the user in its own argument.", format!("split(\"@\", {expression})[1]")),
        HostFlaw::Port => {
            let (host, number) = value.rsplit_once(':')?;
            ("Give the port in its own argument.", format!("{host:?}\n{port} = {number}"))
        }
        HostFlaw::Spaces if value.trim().contains(char::is_whitespace) => {
            ("Give one host.", format!("split(\" \", trimspace({expression}))[0]"))
        }
        HostFlaw::Spaces => ("Trim it.", format!("trimspace({expression})")),
        HostFlaw::QuotedExpression => ("Drop the quotes.", value.trim_start_matches("${").trim_end_matches('}').into()),
        HostFlaw::NoZone => {
            ("Use a routable address, or name the interface.", format!("\"[{}%eth0]\"", Endpoint::bare(value)))
        }
        HostFlaw::NoBrackets => ("Put it in brackets.", format!("\"[{value}]\"")),
        HostFlaw::Characters => {
            ("Give a bare name or address.", format!("{:?}", value.trim_matches(|c: char| !c.is_alphanumeric())))
        }
    };
    let finding = Finding::new(Code::HostMalformed, firmness(connection, &[arg]), format!("The {arg} {flaw}."), advice);
    let finding = finding.evidence(format!("{arg} is {value:?}.")).paste(format!("{arg} = {paste}"));
    Some(Finding { hop: (hop != Hop::Target).then_some(hop), ..finding.source(connection.source_of(arg)) })
}

fn one_element(expression: &str) -> String {
    let list = expression.strip_prefix("jsonencode(").and_then(|inner| inner.strip_suffix(')'));
    list.map_or_else(
        || format!("regex(\"[0-9A-Za-z][0-9A-Za-z.:-]*\", {expression})"),
        |list| format!("element({list}, 0)"),
    )
}

/// The finding for a name that `ssh` could not use, if that is the name's own fault. OpenSSH takes no brackets.
pub(super) fn given_to_ssh(name: &str, verdict: Verdict) -> Option<Finding> {
    let flaw = if name.starts_with('[') { HostFlaw::List } else { host_flaw(name)? };
    let summary = format!("The host that the command gives to ssh {flaw}.");
    Some(if flaw == HostFlaw::List {
        let advice = "Take one element of the list where the command, or the inventory that it reads, is written.";
        Finding::new(Code::HostMalformed, verdict, summary, advice).paste("${element(LIST, 0)}")
    } else {
        Finding::new(Code::HostMalformed, verdict, summary, "Give ssh a bare name or address.")
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_flaw_is_told_apart() {
        for (host, flaw) in [
            (r#"["198.18.0.5"]"#, HostFlaw::List),
            ("198.18.0.5,198.18.0.6", HostFlaw::List),
            ("[]", HostFlaw::List),
            ("https://web.example/", HostFlaw::Url),
            ("2001:db8::5/64", HostFlaw::PrefixLength),
            ("ubuntu@web", HostFlaw::User),
            ("[2001:db8::5]:22", HostFlaw::Port),
            ("198.18.0.5\n", HostFlaw::Spaces),
            ("aws_instance.web[0].public_ip", HostFlaw::QuotedExpression),
            ("var.ip", HostFlaw::QuotedExpression),
            ("fe80::1", HostFlaw::NoZone),
            ("fe80::1%eth0", HostFlaw::NoBrackets),
            ("\"web\"", HostFlaw::Characters),
        ] {
            assert_eq!(host_flaw(host), Some(flaw), "{host}");
        }
    }

    #[test]
    fn what_terraform_can_dial_has_none() {
        for host in
            ["198.18.0.5", "[198.18.0.5]", "2001:db8::5", "[fe80::1%eth0]", "self.example.com", "my_host", "a_b.lan."]
        {
            assert_eq!(host_flaw(host), None, "{host}");
        }
    }
}
