//! Each format, on runs folded from events.

mod compare;
mod formats;
mod hostile;
mod scenario;
mod ssh;
