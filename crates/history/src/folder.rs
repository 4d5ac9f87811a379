//! The data folder: where it is, and the files that history keeps in it.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use applywatch_platform::{private_file, private_folder};

use crate::Error;

/// The database, and the two files that SQLite keeps beside it.
const SUFFIXES: [&str; 3] = ["-wal", "-shm", ""];

/// The lock is held for milliseconds, so a wait this long means that its holder is stopped.
const LOCK_PATIENCE: Duration = Duration::from_secs(5);

/// `APPLYWATCH_HOME`, or the platform's folder for an application's local data.
pub fn home() -> Result<PathBuf, Error> {
    if let Some(home) = std::env::var_os("APPLYWATCH_HOME").filter(|home| !home.is_empty()) {
        return absolute(Path::new(&home));
    }
    Ok(directories::BaseDirs::new().ok_or(Error::NoHome)?.data_local_dir().join("applywatch"))
}

fn absolute(path: &Path) -> Result<PathBuf, Error> {
    std::path::absolute(path).map_err(Error::file("find", path))
}

pub(crate) struct Folder(PathBuf);

impl Folder {
    pub fn create(path: &Path) -> Result<Self, Error> {
        private_folder(path).map_err(Error::file("create the data folder", path))?;
        absolute(path).map(Self)
    }

    pub fn path(&self) -> &Path {
        &self.0
    }

    fn part(&self, suffix: &str) -> PathBuf {
        self.0.join(format!("history.db{suffix}"))
    }

    /// The database's path. The file is created here, since SQLite would let others read it.
    pub fn database(&self) -> Result<PathBuf, Error> {
        let path = self.part("");
        // Only a new file is opened: closing any descriptor of a database drops this process's locks on it.
        match private_file().create_new(true).open(&path) {
            Err(error) if error.kind() != io::ErrorKind::AlreadyExists => Err(Error::file("create", &path)(error)),
            _ => Ok(path),
        }
    }

    pub fn space_used(&self) -> u64 {
        SUFFIXES.iter().filter_map(|suffix| self.part(suffix).metadata().ok()).map(|file| file.len()).sum()
    }

    /// Keeps other processes from opening, migrating or moving the database until the result is dropped.
    pub async fn lock(&self) -> Result<File, Error> {
        let path = self.0.join("history.lock");
        let file = private_file().open(&path).map_err(Error::file("open", &path))?;
        let began = Instant::now();
        loop {
            match file.try_lock() {
                Ok(()) => return Ok(file),
                Err(TryLockError::WouldBlock) if began.elapsed() < LOCK_PATIENCE => {
                    tokio::time::sleep(Duration::from_millis(2)).await;
                }
                Err(error) => return Err(Error::file("lock", &path)(error.into())),
            }
        }
    }

    /// The name that the present database would be set aside under. Once a file has that name,
    /// every process that opened the database knows that it has moved.
    pub fn next_aside(&self) -> PathBuf {
        let mut names = (1..=u32::MAX).map(|number| self.0.join(format!("history.damaged-{number}.db")));
        names.find(|path| !path.exists()).unwrap_or_default()
    }

    /// Moves the database with its log, unless another process already has. The caller holds the lock.
    pub fn set_aside(&self, aside: &Path) -> Result<(), Error> {
        if aside.exists() {
            return Ok(());
        }
        for suffix in SUFFIXES {
            let part = self.part(suffix);
            match fs::rename(&part, aside.with_extension(format!("db{suffix}"))) {
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(Error::file("set aside the damaged", &part)(error));
                }
                _ => {}
            }
        }
        Ok(())
    }
}
