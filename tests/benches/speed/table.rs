//! The results, printed as the rows of a Markdown table.

use std::fmt::Display;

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

    pub fn all_met(&self) -> bool {
        self.missed == 0
    }
}
