//! Evaluation of a Terraform configuration with unknown values.
