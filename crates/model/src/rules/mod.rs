//! The rules that make findings: pure functions from what is known to what is wrong now, one file to a family.
