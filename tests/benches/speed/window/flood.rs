//! From Terraform's line to the painted window, at 5,000 lines a second, through another process.

use std::fs::File;
use std::io::Write;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use applywatch_tests::{Lab, Launch};
use jiff::Timestamp;

use super::{millis, script};
use crate::logs::Sample;
use crate::measure::ms;
use crate::table::Table;

const RESOURCES: usize = 1000;
const BURSTS: u32 = 1000;
const LINES_IN_BURST: usize = 50;
const BETWEEN_BURSTS: Duration = Duration::from_millis(10);

/// Scrolls the timeline all the while, and notes for each frame when it was painted and the newest line in it.
const WATCH: &str = r"
    const frames = [];
    while (!has('[role=log]', 'the end')) {
        await frame();
        $('[role=tree]').scrollTop += 13;
        await painted();
        // The page changes its lines only at the start of a frame, so these are the ones that were painted.
        const newest = $('[role=log] .slot:last-child').textContent.match(/written (\d+)/)?.[1];
        frames.push([Date.now(), Number(newest ?? 0)]);
    }
    return frames.concat([[Date.now(), Date.now()]]);";

/// Every line is the selected resource's, and ten other resources a second start and finish. Returns each burst's time.
fn flood(sample: &Sample, mut log: &File) -> Vec<i64> {
    let began = Instant::now();
    let burst = |count: u32| {
        sleep((BETWEEN_BURSTS * count).saturating_sub(began.elapsed()));
        let now = Timestamp::now();
        let text = format!("Unpacking a package, written {}", now.as_millisecond());
        let mut lines = (sample.line("provision_progress", now, 0, &text) + "\n").repeat(LINES_IN_BURST);
        if count.is_multiple_of(5) {
            let kind = if count.is_multiple_of(10) { "apply_start" } else { "apply_complete" };
            lines += &(sample.line(kind, now, 1 + count as usize / 10, "") + "\n");
        }
        log.write_all(lines.as_bytes()).expect("write the log");
        now.as_millisecond()
    };
    let times = (0..BURSTS).map(burst).collect();
    writeln!(log, "{}", sample.line("provision_progress", Timestamp::now(), 0, "the end")).expect("write the log");
    times
}

pub fn rows(lab: &Lab, sample: &Sample, table: &mut Table) {
    let project = lab.project("flood", "");
    let log = File::create(project.dir.join("log.json")).expect("create a log");
    let opening = ["apply_start", "provision_start", "provision_progress"].map(|kind| (kind, 0));
    let planned = (0..RESOURCES).map(|resource| ("planned_change", resource));
    for (kind, resource) in std::iter::once(("version", 0)).chain(planned).chain(opening) {
        writeln!(&log, "{}", sample.line(kind, Timestamp::now(), resource, "ready")).expect("write the log");
    }
    let follower = project.applywatch(&["watch", "log.json"]).start();
    let window = project.window(&[]);
    window.select(r#"terraform_data.node["n0"]"#);
    window.press("Output");
    window.sees("[role=log]", "ready");

    let (written, frames) = thread::scope(|scope| {
        let writer = scope.spawn(|| flood(sample, &log));
        let frames: Vec<(i64, i64)> = serde_json::from_value(script(&window, WATCH)).expect("frames");
        (writer.join().expect("the writer"), frames)
    });
    window.kill();
    follower.stop();

    let percentile = |mut times: Vec<i64>| {
        times.sort_unstable();
        millis(&times[times.len() * 95 / 100].into())
    };
    let delay = |&at: &i64| frames.iter().find(|(_, newest)| *newest >= at).expect("a last frame").0 - at;
    let latency = percentile(written.iter().map(delay).collect());
    let frame = percentile(frames.windows(2).map(|pair| pair[1].0 - pair[0].0).collect());
    let what = "From a line to the painted window, at 5,000 lines a second";
    table.row(what, format!("95% under {}", ms(latency)), "", "95% under 100 ms", latency.as_millis() < 100);
    let measured = format!("95% of frames under {}", ms(frame));
    table.row("Scrolling meanwhile", measured, "", "95% under 50 ms", frame.as_millis() < 50);
}
