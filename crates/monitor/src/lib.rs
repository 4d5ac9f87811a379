//! The engine: starts or follows Terraform, probes and records.
