//! The real window over WebDriver, against real Terraform and real sshd.

mod access;
mod history;
mod hostile;
mod launching;
mod starting;
mod watching;

const DIAGNOSIS: &str = "[aria-label=Diagnosis]";
const HEADER: &str = "main header";
const ROWS: &str = "[role=treeitem]";
const PANE: &str = "[aria-label='Selected resource']";
const RUNS: &str = "nav [data-run]";
