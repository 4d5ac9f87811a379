//! Each finding about a provisioner, against real Terraform and real servers.

mod boot;
mod check;
mod coverage;
mod founding;
mod prompts;
mod reprobe;
mod scenarios;
mod trial;
