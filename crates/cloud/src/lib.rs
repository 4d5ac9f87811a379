//! The network path to a host, as a configuration describes it.
