//! The results, printed as the rows of a Markdown table.

use std::fmt::Display;
use std::time::Duration;

use crate::measure::ms;

#[derive(Default)]
pub struct Table {
    missed: usize,
}

impl Table {
    pub fn heading() {
        println!("| What | Measured | Baseline | Target |\n|---|---|---|---|");
    }

    pub fn row(&mut self, what: impl Display, measured: impl Display, baseline: impl Display, target: &str, met: bool) {
        self.missed += usize::from(!met);
        println!("| {what} | {measured} | {baseline} | {target}{} |", if met { "" } else { " (**missed**)" });
    }

    /// For the times of an input and of one ten times its size.
    pub fn growth(&mut self, what: impl Display, [usual, large]: [Duration; 2]) {
        let baseline = format!("a tenth of that: {}", ms(usual));
        self.row(what, ms(large), baseline, "grows no faster than the input", large <= usual * 12);
    }

    pub fn all_met(&self) -> bool {
        self.missed == 0
    }
}
