//! The sealed lab and the end-to-end scenarios.
