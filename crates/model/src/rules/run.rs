//! Findings about the whole run: no free slot, a stalled provider, a held lock.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use crate::time::{SECOND, span};
use crate::{Code, Finding, Millis, Order, Phase, Resource, ResourceStatus, Run, Verdict, address};

const DEFAULT_PARALLELISM: usize = 10;
/// A provisioner that has waited less than this is only connecting.
const WAITING: Millis = 2 * SECOND;
const STALL: Millis = 10 * SECOND;
/// Sockets are read once a second, and a provider takes a moment to start.
const STALLED_SOCKET: Millis = 6 * SECOND;
/// A remote backend can take seconds to grant a free lock, and never says when it has.
const SLOW_LOCK: Millis = 10 * SECOND;
const METADATA: [IpAddr; 3] = [
    IpAddr::V4(Ipv4Addr::new(169, 254, 169, 254)),
    IpAddr::V4(Ipv4Addr::new(169, 254, 170, 2)),
    IpAddr::V6(Ipv6Addr::new(0xfd00, 0xec2, 0, 0, 0, 0, 0, 0x254)),
];

/// `a, b, c and 4 more`.
fn some_of(resources: &[&Resource]) -> String {
    let named = resources.iter().take(3).map(|it| it.address.as_str()).collect::<Vec<_>>().join(", ");
    if resources.len() > 3 { format!("{named} and {} more", resources.len() - 3) } else { named }
}

/// Waiting provisioners hold every slot while resources that are ready cannot start.
pub fn parallelism_starved(run: &Run, now: Millis) -> Option<Finding> {
    let slots = run.info.parallelism.unwrap_or(DEFAULT_PARALLELISM);
    let holds_slot = |it: &&Resource| {
        let failing = it.attempts.last().is_some_and(|attempt| attempt.fault().is_some());
        it.status == ResourceStatus::Running
            && failing
            && it.provisioners.last().is_some_and(|last| last.is_waiting() && last.started_at + WAITING <= now)
    };
    let holders: Vec<&Resource> = run.resources.values().filter(holds_slot).collect();
    let running = run.resources.values().filter(|it| it.status == ResourceStatus::Running).count();
    let order =
        (holders.len() >= slots && holders.len() == running && !run.dependencies.is_empty()).then(|| Order::new(run));
    let ready: Vec<&Resource> =
        order.iter().flat_map(|order| run.resources.values().filter(|it| order.is_ready(it))).collect();
    if ready.is_empty() {
        // Starvation that has cost a host its provisioner stays on the record.
        let told = run
            .findings
            .iter()
            .find(|it| it.code == Code::ParallelismStarved && it.is_open() && it.verdict > Verdict::Transient)?;
        let cost =
            |it: &Resource| it.status == ResourceStatus::Failed && it.ended_at().is_some_and(|ended| ended >= told.at);
        return run.resources.values().any(cost).then(|| told.clone());
    }
    // More hosts of the same kind are only a queue. Anything else may be what the waiting ones need.
    let blocks: foldhash::HashSet<String> = holders.iter().map(|it| address::block(&it.address)).collect();
    let (queued, others): (Vec<&Resource>, Vec<&Resource>) =
        ready.iter().partition(|it| blocks.contains(&address::block(&it.address)));
    let (verdict, named) = if others.is_empty() { (Verdict::Transient, &queued) } else { (Verdict::Likely, &others) };
    let summary =
        format!("Waiting provisioners hold all {slots} parallelism slots, so {} cannot start.", some_of(named));
    let fix = "If the waiting hosts need one of these, order it first with depends_on. Otherwise raise -parallelism.";
    let finding = Finding::new(Code::ParallelismStarved, verdict, summary, fix)
        .evidence(format!("Holding a slot: {}.", some_of(&holders)))
        .evidence(format!("{} ready to start; whether a waiting host needs one of them is not known.", ready.len()));
    Some(finding.paste(format!("-parallelism={}", slots + ready.len())))
}

/// A provider's wait for one endpoint.
#[derive(Clone, Debug)]
pub struct Wait {
    pub provider: String,
    pub endpoint: SocketAddr,
    pub since: Millis,
    /// The connection is open and a request is unanswered, rather than the dial.
    pub connected: bool,
}

pub fn provider_stalled(run: &Run, wait: &Wait, quiet_since: Millis, now: Millis) -> Option<Finding> {
    if now < quiet_since + STALL || now < wait.since + STALLED_SOCKET {
        return None;
    }
    let Wait { provider, endpoint, .. } = wait;
    let doing = if run.phase == Phase::Planning { "planning" } else { "applying" };
    let how =
        if wait.connected { "accepted the connection and has not replied" } else { "does not answer the connection" };
    let finding = if METADATA.contains(&endpoint.ip()) {
        let summary = format!("The {provider} provider is waiting on the instance-metadata address, {endpoint}.");
        let fix = "It found no other credentials and is asking for those of a cloud machine. Give it credentials, or turn the look-up off.";
        let finding = Finding::new(Code::ProviderStalled, Verdict::Likely, summary, fix);
        if provider == "aws" { finding.paste("export AWS_EC2_METADATA_DISABLED=true") } else { finding }
    } else {
        let fix = "Check the provider's endpoint and proxy settings, and the VPN or firewall on the way there.";
        Finding::new(
            Code::ProviderStalled,
            Verdict::Likely,
            format!("The {provider} provider is waiting on {endpoint}."),
            fix,
        )
    };
    // In steps, so that the finding is not recorded anew every moment.
    let waited = span((now - wait.since.max(quiet_since)).max(STALL) / STALL * STALL);
    Some(
        finding
            .evidence(format!("No progress in {doing} for about {waited}."))
            .evidence(format!("{endpoint} {how}. Why is not known.")),
    )
}

#[derive(Clone, Debug)]
pub struct LockHolder {
    pub id: String,
    pub who: String,
    pub operation: String,
    pub since: Option<Millis>,
    /// The same time, as people read it.
    pub since_text: String,
}

fn lock_finding(verdict: Verdict, opening: &str, holder: Option<&LockHolder>) -> Finding {
    let Some(LockHolder { id, who, operation, since_text, .. }) = holder else {
        let fix = "Wait for any other run to end. Terraform names the holder when it gives up.";
        return Finding::new(Code::StateLockWait, verdict, format!("{opening}."), fix)
            .evidence("Who holds it is not known.");
    };
    let operation = operation.trim_start_matches("OperationType").to_lowercase();
    let fix = "Wait for that run to end. Only if it is certainly gone, release its lock.";
    let finding =
        Finding::new(Code::StateLockWait, verdict, format!("{opening}, which {who} has held since {since_text}."), fix)
            .evidence(format!("Lock {id}, taken for {operation}."));
    // The id comes from whoever wrote the lock, and this is pasted into a shell.
    let plain = id.chars().all(|c| c.is_ascii_alphanumeric() || "-_/.".contains(c));
    if plain { finding.paste(format!("terraform force-unlock {id}")) } else { finding }
}

/// Terraform has said that it is acquiring the lock, and nothing since.
pub fn state_lock_wait(holder: Option<&LockHolder>, since: Millis, now: Millis) -> Option<Finding> {
    match holder {
        Some(_) => Some(lock_finding(Verdict::Likely, "Terraform is waiting for the state lock", holder)),
        None => (now >= since + SLOW_LOCK)
            .then(|| lock_finding(Verdict::Transient, "Terraform may be waiting for the state lock", None)),
    }
}

pub fn state_lock_failed(holder: Option<&LockHolder>) -> Finding {
    lock_finding(Verdict::Certain, "Terraform could not get the state lock", holder)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_metadata_address_is_recognised_after_ten_quiet_seconds() {
        let wait = Wait {
            provider: "aws".into(),
            endpoint: SocketAddr::new(METADATA[0], 80),
            since: SECOND,
            connected: false,
        };
        assert_eq!(provider_stalled(&Run::default(), &wait, 0, 9 * SECOND), None);
        let finding = provider_stalled(&Run::default(), &wait, 0, 10 * SECOND).unwrap();
        assert!(finding.summary.contains("instance-metadata") && finding.fix.contains("AWS_EC2_METADATA_DISABLED"));
    }
}
