//! The real window, rendered in software: its start, its rest, a flood of output, and each action.

mod actions;
mod flood;
mod start;
mod steps;

use std::time::Duration;

use applywatch_tests::{Lab, Window};
use serde_json::Value;

use crate::logs::Sample;
use crate::table::Table;

/// What the scripts in the page have in common.
const HELPERS: &str = "
    const $ = (selector) => document.querySelector(selector);
    const all = (selector) => [...document.querySelectorAll(selector)];
    const has = (selector, text) => all(selector).some((it) => it.textContent.includes(text));
    const press = (label) => all('dialog button').concat(all('button')).find((it) => it.textContent.trim().startsWith(label)).click();
    const type = (field, text) => { $(field).value = text; $(field).dispatchEvent(new Event('input', { bubbles: true })); };
    const frame = () => new Promise(requestAnimationFrame);
    // A task that is queued in a frame's callback runs once that frame has been painted.
    const painted = () => new Promise((done) => setTimeout(done));
    const until = async (condition) => {
        const limit = performance.now() + 90000;
        do await frame(); while (!condition() && performance.now() < limit);
        if (!condition()) throw new Error(`never: ${condition}, in: ${document.body.innerText.slice(0, 2000)}`);
        await painted();
    };
";

pub fn rows(lab: &Lab, table: &mut Table) {
    let _display = lab.display();
    let sample = Sample::record(lab);
    start::rows(lab, &sample, table);
    flood::rows(lab, &sample, table);
    actions::rows(lab, &sample, table);
}

pub fn on_real_applies(lab: &Lab, table: &mut Table) {
    let _display = lab.display();
    actions::on_real_applies(lab, table);
}

fn script(window: &Window, body: &str) -> Value {
    window.script(&format!("{HELPERS}{body}"), &[])
}

fn millis(value: &Value) -> Duration {
    Duration::from_secs_f64(value.as_f64().expect("milliseconds") / 1e3)
}
