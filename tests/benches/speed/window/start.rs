//! Start time, memory and CPU at rest, beside an empty Tauri window. Painting is read from the display's own pixels.
//!
//! The empty window has Tauri's defaults, so without a GPU it emulates one, which ours does not.

use std::fs::{self, File};
use std::os::unix::fs::FileExt;
use std::path::Path;
use std::thread::{self, sleep};
use std::time::{Duration, Instant};

use applywatch_tests::{Job, Lab, Launch, Project, Signal, Tool};

use crate::logs::Sample;
use crate::measure::{cpu_share, median, ms};
use crate::table::Table;

/// A place on the screen, and its colour once the page has painted there.
type Probe = (u32, u32, u32);
const SIDEBAR: Probe = (3, 400, 0x00f5_f6f9);
const PROGRESS_BAR: Probe = (600, 50, 0x000f_7048);

const STARTS: usize = 9;
const SETTLING: Duration = Duration::from_secs(10);

/// Waits until a pixel has, or no longer has, its colour. The screen is an XWD image.
fn await_pixel(lab: &Lab, (x, y, colour): Probe, present: bool) {
    let screen = File::open(lab.path("Xvfb_screen0")).expect("the display's pixels");
    let read = |offset: u32| {
        let mut bytes = [0; 4];
        screen.read_exact_at(&mut bytes, offset.into()).expect("read the screen");
        bytes
    };
    let [header, line, colours] = [0, 48, 76].map(|offset| u32::from_be_bytes(read(offset)));
    let (place, began) = (header + colours * 12 + y * line + x * 4, Instant::now());
    while (u32::from_le_bytes(read(place)) & 0x00ff_ffff == colour) != present {
        assert!(began.elapsed() < Duration::from_mins(1), "the pixel at {x},{y} did not change");
        sleep(Duration::from_millis(2));
    }
}

fn close(lab: &Lab, job: Job) {
    job.signal_group(Signal::SIGKILL);
    job.wait();
    await_pixel(lab, SIDEBAR, false);
}

fn start(lab: &Lab, project: &Project, program: &Path, probe: Probe) -> Duration {
    let began = Instant::now();
    let job = project.on_display(program).start();
    await_pixel(lab, probe, true);
    let took = began.elapsed();
    close(lab, job);
    took
}

/// The proportional memory in MiB, and the percent of a core, of the program and its WebKit processes.
fn at_rest(lab: &Lab, project: &Project, program: &Path) -> (u64, f64) {
    let job = project.on_display(program).start();
    await_pixel(lab, SIDEBAR, true);
    sleep(SETTLING);
    let group = lab.sh(&format!("pgrep -g {}", job.pid()));
    let kib = |pid| -> Option<u64> {
        let rollup = fs::read_to_string(format!("/proc/{pid}/smaps_rollup")).ok()?;
        rollup.lines().find_map(|line| line.strip_prefix("Pss:")?.split_whitespace().next()?.parse().ok())
    };
    let memory = group.lines().filter_map(kib).sum::<u64>() / 1024;
    let cpu = thread::scope(|scope| {
        let shares: Vec<_> = group.lines().map(|pid| scope.spawn(move || cpu_share(pid, SETTLING))).collect();
        shares.into_iter().map(|share| share.join().expect("a CPU share")).sum()
    });
    close(lab, job);
    (memory, cpu)
}

pub fn rows(lab: &Lab, sample: &Sample, table: &mut Table) {
    let project = lab.project("start", "");
    sample.write(&project.dir.join("log.json"), 30, 200, 5);
    project.applywatch(&["load", "log.json"]).run().success();
    let ours = Tool::Desktop.path();
    let empty = ours.with_file_name("examples/empty_window");
    assert!(empty.exists(), "{} is missing: build with --examples", empty.display());

    let kinds = [(&empty, SIDEBAR), (&ours, SIDEBAR), (&ours, PROGRESS_BAR)];
    let rounds: Vec<_> =
        (0..STARTS).map(|_| kinds.map(|(program, probe)| start(lab, &project, program, probe))).collect();
    let [bare, first, run] = [0, 1, 2].map(|kind| median(rounds.iter().map(|round| round[kind])));
    table.row(
        "Window start, to its first paint",
        format!("{}; {} with a run of 200 resources drawn", ms(first), ms(run)),
        format!("an empty Tauri window, emulating a GPU: {}", ms(bare)),
        "within 1.3 times",
        first <= bare.mul_f64(1.3),
    );

    let [(bare, bare_cpu), (memory, cpu)] = [&empty, &ours].map(|program| at_rest(lab, &project, program));
    let baseline = format!("an empty Tauri window, emulating a GPU: {bare} MiB");
    table.row("Its memory at rest", format!("{memory} MiB"), baseline, "at most 60 MiB more", memory <= bare + 60);
    // One tick of the kernel's clock in this time is 0.1%, and WebKit's own housekeeping takes that now and then.
    let baseline = format!("an empty Tauri window: {bare_cpu:.1}%");
    table.row("Its CPU at rest", format!("{cpu:.1}% of a core"), baseline, "none", cpu <= bare_cpu + 0.15);
}
