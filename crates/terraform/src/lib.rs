//! Readers for what Terraform writes.
