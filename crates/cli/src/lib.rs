//! Says why a Terraform apply is stuck.
