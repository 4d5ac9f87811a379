//! The findings about the path to a host and its login, picked out of a report.

use applywatch_tests::Report;

const CODES: [&str; 7] = [
    "firewall_blocks",
    "no_route",
    "no_public_address",
    "path_waits_on_provisioner",
    "path_not_ordered",
    "key_not_installed",
    "wrong_user",
];

/// The open ones of every resource whose address starts with `scope`, such as `certain no_route`.
pub fn open(report: &Report, scope: &str) -> Vec<String> {
    let addresses = report.addresses().into_iter().filter(|address| address.starts_with(scope));
    let findings = addresses.flat_map(|address| CODES.iter().filter_map(move |code| report.finding(address, code)));
    let label = |finding: &serde_json::Value| {
        format!("{} {}", finding["verdict"].as_str().unwrap(), finding["code"].as_str().unwrap())
    };
    findings.filter(|finding| finding["resolved_at"].is_null()).map(label).collect()
}
