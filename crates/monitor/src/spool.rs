//! The private folder that Terraform writes to in place of a pipe, so that it never depends on our being there.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use applywatch_model::{Fingerprint, Millis, Mode, RunInfo};
use serde::{Deserialize, Serialize};

use crate::Error;
use crate::error::io;
use crate::processes::Process;

const SPOOLS: &str = "spool";
const PLANS: &str = "plans";
const MANIFEST: &str = "manifest.json";
/// A line for each run. A log can hold thousands, so they are not rewritten with the manifest.
const RUNS: &str = "runs.jsonl";
/// Locked for as long as some process is recording the run.
const OWNER: &str = "owner";
/// Grows by one byte for each interrupt that is asked for.
const INTERRUPTS: &str = "interrupts";

/// What another process needs to finish the record.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Manifest {
    /// How many times Terraform was started, each with a pair of output files.
    pub steps: usize,
    /// What writes the latest pair or, for a log that is only followed, the follower.
    pub writer: Option<Process>,
    pub exit_code: Option<i32>,
    /// The user's own debug log, with its secrets, is mixed into Terraform's standard error.
    pub log_on_stderr: bool,
    pub salt: String,
    pub fingerprints: BTreeSet<Fingerprint>,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct SpooledRun {
    pub id: String,
    /// Its place among the runs in the output.
    pub place: usize,
    pub started_at: Millis,
    pub info: RunInfo,
}

pub struct Spool {
    dir: PathBuf,
    manifest: Mutex<Manifest>,
    _owner: File,
}

impl Spool {
    pub fn create(home: &Path, id: &str) -> io::Result<Self> {
        Self::at(folder(home, id))
    }

    /// Outside the data folder, where no recovery will find it.
    pub fn temporary() -> io::Result<Self> {
        Self::at(std::env::temp_dir().join(format!("applywatch-{}", uuid::Uuid::new_v4())))
    }

    fn at(dir: PathBuf) -> io::Result<Self> {
        applywatch_platform::private_folder(&dir)?;
        let owner = File::create_new(dir.join(OWNER))?;
        owner.lock()?;
        let manifest = Manifest { salt: uuid::Uuid::new_v4().to_string(), ..Manifest::default() };
        let spool = Self { dir, manifest: Mutex::new(manifest), _owner: owner };
        spool.save(&spool.manifest()).inspect_err(|_| spool.remove())?;
        Ok(spool)
    }

    /// Takes over every spool whose owner has died, and clears away what is too incomplete to use.
    pub fn adopt_abandoned(home: &Path) -> Vec<Self> {
        let folders = |kind| fs::read_dir(home.join(kind)).into_iter().flatten().flatten().map(|entry| entry.path());
        for plan in folders(PLANS) {
            remove_if_older(&plan, Duration::from_hours(24));
        }
        let adopt = |dir: PathBuf| {
            if read_manifest(&dir).is_none() {
                // Its maker may be between making the folder and saving the manifest.
                remove_if_older(&dir, Duration::from_secs(10));
                return None;
            }
            let owner = File::options().write(true).open(dir.join(OWNER)).ok()?;
            owner.try_lock().ok()?;
            Some(Self { manifest: Mutex::new(read_manifest(&dir)?), dir, _owner: owner })
        };
        folders(SPOOLS).filter_map(adopt).collect()
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.dir.join(name)
    }

    /// Standard output and standard error of the nth start.
    pub fn outputs(&self, step: usize) -> [PathBuf; 2] {
        ["out", "err"].map(|stream| self.path(&format!("{step}.{stream}")))
    }

    /// Makes the output files of one more start.
    pub fn next_outputs(&self) -> io::Result<(usize, [File; 2])> {
        let step = self.manifest().steps;
        let [out, err] = self.outputs(step).map(|path| File::options().create(true).append(true).open(path));
        let files = [out?, err?];
        self.update(|manifest| (manifest.steps, manifest.writer, manifest.exit_code) = (step + 1, None, None));
        Ok((step, files))
    }

    pub fn manifest(&self) -> Manifest {
        self.manifest.lock().unwrap_or_else(PoisonError::into_inner).clone()
    }

    /// A manifest that cannot be saved matters only if we also die, and must not stop the run.
    pub fn update(&self, change: impl FnOnce(&mut Manifest)) {
        let mut manifest = self.manifest.lock().unwrap_or_else(PoisonError::into_inner);
        change(&mut manifest);
        let _ = self.save(&manifest);
    }

    fn save(&self, manifest: &Manifest) -> io::Result<()> {
        let draft = self.path("manifest.new");
        fs::write(&draft, serde_json::to_vec(manifest)?)?;
        fs::rename(draft, self.path(MANIFEST))
    }

    /// Like the manifest, this matters only if we die.
    pub fn add_run(&self, run: &SpooledRun) {
        let _ = append(&self.path(RUNS), &format!("\n{}", serde_json::json!(run)));
    }

    pub fn runs(&self) -> Vec<SpooledRun> {
        read_runs(&self.dir)
    }

    /// How many interrupts have been asked for since the last call.
    pub fn take_interrupts(&self) -> u64 {
        let taken = self.path("interrupts.taken");
        fs::rename(self.path(INTERRUPTS), &taken).and_then(|()| fs::metadata(taken)).map_or(0, |asked| asked.len())
    }

    /// Moves a plan from [`plan_folder`] in here, so that it is deleted with the rest.
    pub fn take_plan(&self, home: &Path, plan: &Path) -> Option<PathBuf> {
        let folder = plan.parent().filter(|folder| folder.parent() == Some(&home.join(PLANS)))?;
        let taken = self.path("plan");
        fs::rename(plan, &taken).ok()?;
        let _ = fs::remove_dir_all(folder);
        Some(taken)
    }

    /// What cannot be deleted now, the next recovery deletes.
    pub fn remove(&self) {
        let _ = fs::remove_dir_all(&self.dir);
    }
}

fn read_manifest(dir: &Path) -> Option<Manifest> {
    serde_json::from_slice(&fs::read(dir.join(MANIFEST)).ok()?).ok()
}

/// Each run once, though a recovery may have begun it again.
fn read_runs(dir: &Path) -> Vec<SpooledRun> {
    let (lines, mut seen) = (fs::read_to_string(dir.join(RUNS)).unwrap_or_default(), BTreeSet::new());
    let runs = lines.lines().filter_map(|line| serde_json::from_str::<SpooledRun>(line).ok());
    runs.filter(|run| seen.insert(run.id.clone())).collect()
}

fn append(path: &Path, text: &str) -> io::Result<()> {
    File::options().create(true).append(true).open(path)?.write_all(text.as_bytes())
}

fn folder(home: &Path, id: &str) -> PathBuf {
    home.join(SPOOLS).join(id)
}

fn remove_if_older(dir: &Path, age: Duration) {
    let modified = fs::metadata(dir).and_then(|metadata| metadata.modified());
    if modified.is_ok_and(|modified| modified.elapsed().is_ok_and(|elapsed| elapsed > age)) {
        let _ = fs::remove_dir_all(dir);
    }
}

/// Whether there may be anything for recovery to do.
pub fn has_spools(home: &Path) -> bool {
    fs::read_dir(home.join(SPOOLS)).is_ok_and(|mut spools| spools.next().is_some())
}

pub(crate) fn exists(home: &Path, id: &str) -> bool {
    folder(home, id).exists()
}

/// Whether the run's output is still being written.
pub fn is_recording(home: &Path, id: &str) -> bool {
    read_manifest(&folder(home, id)).is_some_and(|manifest| manifest.writer.is_some_and(Process::is_running))
}

/// Whether there is something to stop: a Terraform that applywatch started, or the following of a log file.
pub fn can_interrupt(home: &Path, id: &str) -> bool {
    read_manifest(&folder(home, id)).is_some_and(|manifest| {
        let piped = manifest.steps > 0 && read_runs(&folder(home, id)).iter().any(|run| run.info.mode == Mode::Watched);
        !piped && manifest.writer.is_some_and(Process::is_running)
    })
}

/// Has whichever process records the run send Terraform one interrupt. The second is the forced stop.
pub fn interrupt(home: &Path, id: &str) -> Result<(), Error> {
    if !can_interrupt(home, id) {
        return Err(Error::NotRunning(id.to_owned()));
    }
    let path = folder(home, id).join(INTERRUPTS);
    append(&path, "!").map_err(io("write", &path))
}

/// A private folder for a plan that awaits approval. An apply of a plan in it takes the plan over and deletes it.
pub fn plan_folder(home: &Path) -> Result<tempfile::TempDir, Error> {
    let plans = home.join(PLANS);
    applywatch_platform::private_folder(&plans)
        .and_then(|()| tempfile::tempdir_in(&plans))
        .map_err(io("create", &plans))
}
