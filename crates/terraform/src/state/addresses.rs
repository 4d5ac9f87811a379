//! An object's own network addresses, recognised by attribute name and value, whatever the provider.

use std::collections::{HashSet, VecDeque};
use std::net::IpAddr;
use std::sync::LazyLock;

use regex::Regex;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::pattern;
use crate::value::untyped;

static HOLDS_IP: LazyLock<Regex> = LazyLock::new(|| pattern("(^|_)(ips?|ipv[46]s?|v[46]|addr|address(es)?)(_|$)"));
static HOLDS_NAME: LazyLock<Regex> = LazyLock::new(|| pattern("(^|_)(dns|dns_name|fqdn|address)$"));
/// Attributes and blocks that hold the addresses of other things, or free text.
static FOREIGN: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        "(^|_)(gateway|gw|cidrs?|(net)?mask|prefix(es)?|ranges?|subnets?|servers?|nameservers?|ntp|broadcast|hop|peer\
         |source|destination|remote|allow(ed)?|ingress|egress|routes?|rules?|firewall|email|mac\
         |tags|labels|metadata|annotations|environment|triggers|keepers|input)(_|$)",
    )
});
static DNS_NAME: LazyLock<Regex> = LazyLock::new(|| pattern(r"^([0-9A-Za-z-]+\.)+[A-Za-z][0-9A-Za-z-]*\.?$"));

/// Each address once, with the shortest attribute path that holds it.
pub fn addresses(attributes: &RawValue) -> Vec<(String, String)> {
    let root: Value = serde_json::from_str(attributes.get()).unwrap_or_default();
    let (mut found, mut seen) = (Vec::new(), HashSet::new());
    let mut queue = VecDeque::from([(String::new(), "", &root)]);
    while let Some((path, name, value)) = queue.pop_front() {
        match untyped(value) {
            Value::String(text) if is_address(name, text) && seen.insert(text) => found.push((path, text.clone())),
            Value::Array(items) => {
                queue.extend(items.iter().enumerate().map(|(index, item)| (format!("{path}[{index}]"), name, item)));
            }
            Value::Object(fields) => {
                let dot = if path.is_empty() { "" } else { "." };
                let own = fields.iter().filter(|(key, _)| !FOREIGN.is_match(key));
                queue.extend(own.map(|(key, field)| (format!("{path}{dot}{key}"), key.as_str(), field)));
            }
            _ => {}
        }
    }
    found
}

fn is_address(name: &str, text: &str) -> bool {
    let link_local = |ip: IpAddr| match ip.to_canonical() {
        IpAddr::V4(ip) => ip.is_link_local(),
        IpAddr::V6(ip) => ip.is_unicast_link_local(),
    };
    match text.parse::<IpAddr>() {
        Ok(ip) => HOLDS_IP.is_match(name) && !name.contains("dns") && !ip.is_unspecified() && !link_local(ip),
        Err(_) => HOLDS_NAME.is_match(name) && DNS_NAME.is_match(text),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn only_the_objects_own_addresses_are_listed() {
        let attributes = json!({
            "public_ip": "203.0.113.7", "private_ip": "", "public_dns": "web.example.test",
            "ipv6_addresses": ["2001:db8::7", "fe80::1"], "mac_address": "02:00:00:00:00:01",
            "network_interface": [{ "network_ip": "10.0.0.7", "access_config": [{ "nat_ip": "203.0.113.7" }] }],
            "output": { "value": { "ip": "10.0.0.8" }, "type": ["object", { "ip": "string" }] },
            "ipv4_gateway": "10.0.0.1", "dns_servers": ["10.0.0.2"], "dns_ip": "10.0.0.2", "ip_address": "10.0.0.0/24",
            "tags": { "ip": "10.9.9.9" }, "version": "1.2.3.4", "bind_address": "0.0.0.0",
        });
        let mut found = addresses(&serde_json::value::to_raw_value(&attributes).unwrap());
        found.sort();
        let expected = [
            ("ipv6_addresses[0]", "2001:db8::7"),
            ("network_interface[0].network_ip", "10.0.0.7"),
            ("output.ip", "10.0.0.8"),
            ("public_dns", "web.example.test"),
            ("public_ip", "203.0.113.7"),
        ];
        assert_eq!(found, expected.map(|(path, value)| (path.to_owned(), value.to_owned())));
    }
}
