//! Reading files and folders, within limits and without ever waiting on a pipe or device.

use std::io::{self, Read};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytes;

use crate::limits::TEXT_BYTES;
use crate::{Problem, ProblemKind};

pub fn bytes(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = path.metadata()?;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let limit = TEXT_BYTES as u64;
    if metadata.len() > limit {
        return Err(io::Error::other(format!("it is larger than {} MiB", limit >> 20)));
    }
    let mut bytes = Vec::with_capacity(usize::try_from(metadata.len()).unwrap_or(0));
    std::fs::File::open(path)?.take(limit).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A configuration file's text. The error is a sentence about `name`.
pub fn text(dir: &Path, name: &str) -> Result<String, Problem> {
    let mut decoded = Vec::new();
    bytes(&dir.join(name))
        .and_then(|bytes| DecodeReaderBytes::new(bytes.as_slice()).read_to_end(&mut decoded))
        .map_err(|error| ProblemKind::Unread.because(format!("{name} cannot be read: {}", describe(&error))))?;
    Ok(String::from_utf8_lossy(&decoded).into_owned())
}

/// Without the system's error number.
pub fn describe(error: &io::Error) -> String {
    match error.kind() {
        io::ErrorKind::NotFound => "it does not exist".to_owned(),
        io::ErrorKind::Other => error.to_string(),
        kind => kind.to_string(),
    }
}

/// The names in a folder that are not folders, sorted.
pub fn names(dir: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in dir.join(".").read_dir()? {
        let entry = entry?;
        if !entry.file_type()?.is_dir() {
            names.extend(entry.file_name().into_string());
        }
    }
    names.sort();
    Ok(names)
}

/// The shortest spelling, with forward slashes, as Terraform prints a path.
pub fn clean(path: impl AsRef<Path>) -> String {
    path_clean::clean(path).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
