//! Each thing that a user does in the window, from the click to the painted result, at two sizes.

use std::time::Duration;

use applywatch_tests::{Lab, Launch, Window};

use super::{millis, script};
use crate::logs::Sample;
use crate::measure::{median, ms};
use crate::table::Table;

/// What is done, how, what shows that it is done, and how the window is put back.
type Action = (&'static str, &'static str, &'static str, &'static str);

const ROWS: &str = "$('[role=treeitem]')";
const REOPEN: &str = "all('nav [data-run]')[1].click(); await frame(); await until(() => $('[role=treeitem]'))";

const ON_A_RUN: [Action; 10] = [
    ("Opening a run", "$('nav [data-run]').click()", ROWS, REOPEN),
    (
        "Filtering its rows",
        r#"type('main input', 'n777"')"#,
        "all('[role=treeitem]').length == 1",
        "type('main input', '')",
    ),
    (
        "Filtering by status",
        "$('[aria-label$=status] button').click()",
        ROWS,
        "$('[aria-label$=status] button').click()",
    ),
    (
        "Selecting a resource",
        "$('[role=treeitem]').click()",
        "has('h2', 'Milestones')",
        "$('[aria-label^=Close]').click()",
    ),
    (
        "Showing its output",
        "$('[role=treeitem]').click(); await 0; await 0; press('Output')",
        "$('[role=log] time')",
        "$('[aria-label^=Close]').click()",
    ),
    (
        "Showing its history",
        "$('[role=treeitem]').click(); await 0; await 0; press('History')",
        "has('p', 'Never failed')",
        "$('[aria-label^=Close]').click()",
    ),
    (
        "Searching the output of all runs",
        "type('nav input', 'absent')",
        "has('nav', 'No run')",
        "type('nav input', ''); await until(() => $('nav [data-run]'))",
    ),
    (
        "Comparing two runs",
        "press('Compare'); await until(() => $('dialog [data-run]')); $('dialog [data-run]').click()",
        "has('main', 'came out alike')",
        REOPEN,
    ),
    (
        "Exporting a run",
        "press('Export'); await until(() => $('dialog .field')?.value); type('dialog .field', `run-${Date.now()}`); await 0; press('Save')",
        "!$('dialog')",
        "",
    ),
    ("Showing its details", "press('Details')", "has('dt', 'Started')", "press('Timeline')"),
];

const ON_A_PLAN: [Action; 2] = [
    ("Expanding a plan's changes", "press('Expand all')", "has('li', 'input')", "press('Collapse all')"),
    ("Filtering them", "type('main input', '[77]')", "all('details').length == 1", "type('main input', '')"),
];

/// The longest frame while something is done in each of 200.
const GESTURES: [(&str, &str); 3] = [
    ("Scrolling", "tree.scrollTop += 60"),
    ("Dragging the scroll bar of", "tree.scrollTop = tree.scrollHeight * count / 200"),
    (
        "Zooming",
        "tree.scrollTop = 0;
        tree.dispatchEvent(new WheelEvent('wheel', { deltaY: count < 100 ? -15 : 15, ctrlKey: true, bubbles: true }))",
    ),
];

fn time(window: &Window, (_, act, done, undo): Action) -> Duration {
    let body = format!(
        "await until(() => true); const began = performance.now();
        {act}; await until(() => {done});
        const took = performance.now() - began; {undo}; await until(() => true); return took;"
    );
    median((0..5).map(|_| millis(&script(window, &body))))
}

fn longest_frame(window: &Window, gesture: &str) -> Duration {
    let body = format!(
        "const tree = $('[role=tree]'); let longest = 0; await frame();
        for (let count = 0; count < 200; count++) {{
            const began = performance.now(); {gesture}; await frame();
            longest = Math.max(longest, performance.now() - began);
        }}
        return longest;"
    );
    millis(&script(window, &body))
}

fn compare(table: &mut Table, actions: &[Action], size: &str, [small, large]: &[Vec<Duration>; 2]) {
    for (((what, ..), small), large) in actions.iter().zip(small).zip(large) {
        let (what, baseline) = (format!("{what} in the window, {size}"), format!("a tenth of that: {}", ms(*small)));
        table.row(what, ms(*large), baseline, "grows no faster than the run", *large <= *small * 12);
    }
}

pub fn rows(lab: &Lab, sample: &Sample, table: &mut Table) {
    let times = [1000, 10_000].map(|resources| {
        let project = lab.project(&format!("actions-{resources}"), "");
        // Twice, so that there is a run to compare with and one to go back to.
        for _ in 0..2 {
            sample.write(&project.dir.join("log.json"), 1, resources, 95);
            project.applywatch(&["load", "log.json"]).run().success();
        }
        std::fs::remove_file(project.dir.join("log.json")).expect("delete the log");
        let window = project.window(&[]);
        window.sees("main", "provisioned");
        let times: Vec<_> = ON_A_RUN.into_iter().map(|action| time(&window, action)).collect();
        if resources == 10_000 {
            table.row(
                "Opening a run of 10,000 resources",
                ms(times[0]),
                "",
                "under 300 ms",
                times[0].as_millis() < 300,
            );
            for (what, gesture) in GESTURES {
                let longest = longest_frame(&window, gesture);
                let measured = format!("longest frame {}", ms(longest));
                table.row(format!("{what} it"), measured, "", "no frame over 50 ms", longest.as_millis() <= 50);
            }
        }
        window.kill();
        times
    });
    compare(table, &ON_A_RUN, "10,000 resources and 1,000,000 lines", &times);

    let times = [200, 2000].map(|resources| {
        let main =
            format!("resource \"terraform_data\" \"node\" {{\n  count = {resources}\n  input = count.index\n}}\n");
        let project = lab.project(&format!("plan-{resources}"), &main);
        let window = project.window(&[]);
        window.plan(&project);
        window.sees("main", "Approve and apply");
        let times = ON_A_PLAN.into_iter().map(|action| time(&window, action)).collect();
        window.kill();
        times
    });
    compare(table, &ON_A_PLAN, "2,000 changes", &times);
}
