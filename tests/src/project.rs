//! A Terraform project folder, and the commands that a user runs in it.

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::PathBuf;
use std::process::Command;

use crate::{Launch, Report, Tool, eventually, lab, plugin_dir};

/// The arguments of an apply that asks nothing.
pub const APPLY: &[&str] = &["apply", "-auto-approve", "-no-color"];

#[derive(Clone, Debug)]
pub struct Project {
    pub dir: PathBuf,
    /// `APPLYWATCH_HOME`. Each project starts with its own, so that `last` is its own run; assign to share one.
    pub home: PathBuf,
    tool: Tool,
    env: BTreeMap<String, OsString>,
}

impl Project {
    pub(crate) fn create(name: &str, main_tf: &str) -> Self {
        let (dir, home) = (lab::path("projects").join(name), lab::path("histories").join(name));
        let project = Self { dir, home, tool: Tool::Terraform, env: BTreeMap::new() };
        project.write("main.tf", main_tf);
        project
    }

    /// Uses another Terraform, or OpenTofu, both directly and through applywatch.
    #[must_use]
    pub fn using(mut self, tool: Tool) -> Self {
        self.tool = tool;
        self
    }

    /// Sets a variable for every command of this project.
    #[must_use]
    pub fn env(mut self, name: &str, value: impl AsRef<OsStr>) -> Self {
        self.env.insert(name.to_owned(), value.as_ref().to_owned());
        self
    }

    /// Writes a file, making its folders, and returns its full path.
    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.dir.join(name);
        fs::create_dir_all(path.parent().expect("a file has a folder")).expect("make a project folder");
        fs::write(&path, contents).expect("write a project file");
        path
    }

    #[track_caller]
    pub fn read(&self, name: &str) -> String {
        match fs::read_to_string(self.dir.join(name)) {
            Ok(text) => text,
            Err(error) => panic!("cannot read {name}: {error}"),
        }
    }

    /// Waits until a file exists in the project, such as one that a `local-exec` touches.
    #[track_caller]
    pub fn await_file(&self, name: &str) {
        crate::wait_until(name, || self.dir.join(name).exists());
    }

    /// Any program, in this folder and with this project's environment.
    pub fn command(&self, program: impl AsRef<OsStr>) -> Command {
        let mut command = lab::command(program);
        command.current_dir(&self.dir).env("APPLYWATCH_HOME", &self.home);
        command.env("APPLYWATCH_TERRAFORM", self.tool.path()).envs(&self.env);
        command
    }

    pub fn applywatch(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(Tool::Applywatch.path());
        command.args(arguments);
        command
    }

    /// Plain Terraform or OpenTofu, unwatched.
    pub fn terraform(&self, arguments: &[&str]) -> Command {
        let mut command = self.command(self.tool.path());
        command.args(arguments);
        command
    }

    /// A shell command line, in which `applywatch` and `terraform` are this project's.
    pub fn shell(&self, line: &str) -> Command {
        let mut command = self.command("bash");
        command.env("PATH", self.search_path()).args(["-c", line]);
        command
    }

    /// A `PATH` that has applywatch and this project's Terraform or OpenTofu.
    pub fn search_path(&self) -> String {
        let folder = |tool: Tool| tool.path().parent().expect("a program has a folder").display().to_string();
        format!("{}:{}:{}", folder(Tool::Applywatch), folder(self.tool), lab::PATH)
    }

    /// The addresses in the state, as Terraform lists them.
    #[track_caller]
    pub fn state(&self) -> Vec<String> {
        self.terraform(&["state", "list"]).run().success().stdout.lines().map(String::from).collect()
    }

    /// `init`, with providers from [`plugin_dir`]. A project of `terraform_data` alone does not need it.
    #[track_caller]
    pub fn init(&self) {
        self.terraform(&["init", "-no-color", "-input=false", "-plugin-dir"]).arg(plugin_dir()).run().success();
    }

    /// The ids in history, newest first.
    #[track_caller]
    pub fn runs(&self) -> Vec<String> {
        let runs = self.applywatch(&["runs", "--json"]).run().success().json();
        runs.as_array().expect("an array").iter().map(|run| run["id"].as_str().expect("an id").to_owned()).collect()
    }

    /// The report of the last run.
    #[track_caller]
    pub fn report(&self) -> Report {
        self.report_of("last")
    }

    #[track_caller]
    pub fn report_of(&self, run: &str) -> Report {
        Report(self.applywatch(&["report", run, "--json"]).run().success().json())
    }

    /// Waits until there is a last run and its report meets `condition`.
    #[track_caller]
    pub fn await_report(&self, what: &str, condition: impl Fn(&Report) -> bool) -> Report {
        eventually(what, || {
            let finished = self.applywatch(&["report", "last", "--json"]).run();
            if !finished.status.success() {
                return Err(finished.to_string());
            }
            let report = Report(finished.json());
            if condition(&report) { Ok(report) } else { Err(report.to_string()) }
        })
    }
}
