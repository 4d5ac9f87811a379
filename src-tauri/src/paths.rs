//! Reads a path as people type one.

use std::path::{Path, PathBuf};

use anyhow::{Context, ensure};

/// The absolute path, with `~` as the home folder. A relative path starts from `base`.
pub fn typed(text: &str, base: &Path) -> anyhow::Result<PathBuf> {
    let path = Path::new(text.trim());
    ensure!(!text.trim().is_empty(), "the path is empty");
    let path = match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.join(rest),
        _ => base.join(path),
    };
    let absolute = std::path::absolute(&path).with_context(|| format!("cannot find {}", path.display()))?;
    Ok(absolute.components().collect())
}

/// A path that is not relative to anything that the window shows.
pub fn anywhere(text: &str) -> anyhow::Result<PathBuf> {
    typed(text, Path::new(""))
}

pub fn folder(text: &str) -> anyhow::Result<PathBuf> {
    let path = anywhere(text)?;
    ensure!(path.is_dir(), "there is no folder at {}", path.display());
    Ok(path)
}
