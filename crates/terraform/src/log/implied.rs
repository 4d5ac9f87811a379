//! What a provisioner's error proves of a provisioner that the log, an excerpt, does not show.

use applywatch_model::{Diagnostic, Kind, Phase};

/// The events of the provisioner and of its resource's end. None for any other error.
pub fn implied_by(error: &Diagnostic, address: &str) -> Vec<Kind> {
    let Some(kind) = error.summary.strip_suffix("provisioner error").map(str::trim_end) else { return Vec::new() };
    let provisioner = if kind.is_empty() { super::UNNAMED } else { kind }.into();
    // People cut the command out, and leave its output.
    let unmarked = if kind == "local-exec" && !error.detail.starts_with("Error running") { &*error.detail } else { "" };
    let quoted = error.detail.split_once(". Output:").map_or(unmarked, |(_, output)| output);
    let printed = quoted.trim().lines().map(|text| Kind::Output { address: address.into(), text: text.to_owned() });
    let address = || address.to_owned();
    let started = [Kind::Phase(Phase::Applying), Kind::ProvisionerStarted { address: address(), provisioner }];
    let failed = [
        Kind::ProvisionerFinished { address: address(), ok: false },
        Kind::Finished { address: address(), ok: false, id: None },
    ];
    started.into_iter().chain(printed).chain(failed).collect()
}
