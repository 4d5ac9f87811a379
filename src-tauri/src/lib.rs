//! The applywatch window.
