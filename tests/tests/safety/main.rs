//! Watching never harms the apply, and keeps no secret: shown by breaking things.

mod lab;
