//! Running a command in the foreground or the background, and reading what it wrote.

use std::fs::{self, File};
use std::io::Write;
use std::os::unix::process::CommandExt;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::{fmt, thread};

use nix::sys::signal::{Signal, kill, killpg};
use nix::unistd::Pid;
use serde_json::Value;

use crate::{eventually, lab};

/// Ways to run a [`Command`] inside a lab.
pub trait Launch {
    /// Starts it in a process group of its own, with its output going to files.
    fn start(&mut self) -> Job;

    /// Runs it to its end, with no input.
    #[track_caller]
    fn run(&mut self) -> Finished {
        self.start().wait()
    }
}

impl Launch for Command {
    fn start(&mut self) -> Job {
        static COUNT: AtomicUsize = AtomicUsize::new(0);
        let files = lab::path("jobs").join(COUNT.fetch_add(1, Ordering::Relaxed).to_string());
        let create = |stream| File::create(files.with_extension(stream)).expect("create a job's output in the lab");
        self.stdin(Stdio::piped()).stdout(create("out")).stderr(create("err")).process_group(0);
        let words = [self.get_program()].into_iter().chain(self.get_args());
        let name = words.map(|word| word.to_string_lossy()).collect::<Vec<_>>().join(" ");
        let child = self.spawn().unwrap_or_else(|error| panic!("cannot start {name}: {error}"));
        Job { name, child, files }
    }
}

/// A running command. Dropping this leaves it running; if the test is failing, its output is shown.
pub struct Job {
    name: String,
    child: Child,
    files: PathBuf,
}

impl Job {
    pub fn pid(&self) -> Pid {
        Pid::from_raw(self.child.id().cast_signed())
    }

    /// What it has written so far.
    pub fn stdout(&self) -> String {
        text(&self.files.with_extension("out"))
    }

    pub fn stderr(&self) -> String {
        text(&self.files.with_extension("err"))
    }

    /// Waits until stdout or stderr contains `wanted`.
    #[track_caller]
    pub fn await_output(&self, wanted: &str) {
        crate::wait_until(&format!("{wanted:?} from {}", self.name), || {
            self.stdout().contains(wanted) || self.stderr().contains(wanted)
        });
    }

    /// Writes to its stdin, which stays open until [`Job::wait`].
    pub fn send(&mut self, input: impl AsRef<[u8]>) {
        self.child.stdin.as_mut().expect("stdin is open").write_all(input.as_ref()).expect("write to stdin");
    }

    /// Signals the process alone, as `kill` does.
    pub fn signal(&self, signal: Signal) {
        kill(self.pid(), signal).expect("signal a job");
    }

    /// Signals its whole process group, as a terminal does.
    pub fn signal_group(&self, signal: Signal) {
        killpg(self.pid(), signal).expect("signal a job's group");
    }

    pub fn is_running(&mut self) -> bool {
        self.child.try_wait().expect("ask whether a job runs").is_none()
    }

    /// Kills the process alone, and waits until it is gone.
    pub fn stop(mut self) -> Finished {
        self.child.kill().expect("kill a job");
        self.wait()
    }

    /// Closes its stdin and waits for its end.
    #[track_caller]
    pub fn wait(mut self) -> Finished {
        self.child.stdin = None;
        let what = format!("the end of {}", self.name);
        let status = eventually(&what, || self.child.try_wait().expect("wait for a job").ok_or_else(String::new));
        Finished { name: self.name.clone(), status, stdout: self.stdout(), stderr: self.stderr() }
    }
}

impl Drop for Job {
    fn drop(&mut self) {
        if thread::panicking() {
            eprintln!("{}", transcript(&self.name, &self.stdout(), &self.stderr()));
        }
    }
}

/// A command that has ended. `Display` shows all of it, for assertion messages.
pub struct Finished {
    name: String,
    pub status: ExitStatus,
    pub stdout: String,
    pub stderr: String,
}

#[expect(clippy::return_self_not_must_use, reason = "these are assertions, which may be chained")]
impl Finished {
    /// Asserts exit status 0.
    #[track_caller]
    pub fn success(self) -> Self {
        self.code(0)
    }

    /// Asserts this exit status.
    #[track_caller]
    pub fn code(self, code: i32) -> Self {
        assert!(self.status.code() == Some(code), "expected exit status {code}\n{self}");
        self
    }

    /// Asserts that stdout contains `text`.
    #[track_caller]
    pub fn says(self, text: &str) -> Self {
        assert!(self.stdout.contains(text), "expected {text:?} on stdout\n{self}");
        self
    }

    /// Asserts that stderr contains `text`.
    #[track_caller]
    pub fn complains(self, text: &str) -> Self {
        assert!(self.stderr.contains(text), "expected {text:?} on stderr\n{self}");
        self
    }

    /// Stdout, which must be one JSON value.
    #[track_caller]
    pub fn json(&self) -> Value {
        match serde_json::from_str(&self.stdout) {
            Ok(value) => value,
            Err(error) => panic!("stdout is not JSON: {error}\n{self}"),
        }
    }
}

impl fmt::Display for Finished {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}--- {}", transcript(&self.name, &self.stdout, &self.stderr), self.status)
    }
}

fn text(path: &Path) -> String {
    String::from_utf8_lossy(&fs::read(path).expect("read a job's output")).into_owned()
}

/// Shows the end of each stream only, since some scenarios print megabytes.
fn transcript(name: &str, stdout: &str, stderr: &str) -> String {
    let end = |text: &str| text[text.floor_char_boundary(text.len().saturating_sub(6000))..].to_owned();
    format!("--- {name}\n--- stdout\n{}--- stderr\n{}", end(stdout), end(stderr))
}
