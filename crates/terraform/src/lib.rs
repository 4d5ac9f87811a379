//! Readers for what Terraform writes.
pub mod banner;
pub mod core_log;
pub mod failure;
pub mod invocation;
pub mod log;
pub mod plan;
pub mod review;
mod secrets;
pub mod state;
mod value;
pub mod workspace;

fn pattern(text: &str) -> regex::Regex {
    regex::Regex::new(text).expect("the pattern is a constant")
}

fn without_bom(bytes: &[u8]) -> &[u8] {
    bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes)
}
