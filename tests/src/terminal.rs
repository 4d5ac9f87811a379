//! A real terminal with an interactive shell, driven through tmux.

use std::process::Command;

use crate::{Launch, Project, eventually};

/// A shell in a project's folder, with the project's environment and [`Project::search_path`].
pub struct Terminal {
    project: Project,
}

impl Project {
    pub fn terminal(&self) -> Terminal {
        let terminal = Terminal { project: self.clone() };
        let mut session = terminal.tmux(&["new-session", "-d", "-x", "160", "-y", "50", "env", "PS1=ready> "]);
        session.arg(format!("PATH={}", self.search_path())).args(["bash", "--norc"]).run().success();
        terminal.await_text("ready>");
        terminal
    }
}

impl Terminal {
    /// Types a line and presses Enter.
    pub fn enter(&self, line: &str) {
        self.tmux(&["send-keys", "-l", line]).run().success();
        self.press("Enter");
    }

    /// Presses a key by its tmux name, such as `C-c`.
    pub fn press(&self, key: &str) {
        self.tmux(&["send-keys", key]).run().success();
    }

    /// The screen, after all that has scrolled off it.
    pub fn text(&self) -> String {
        self.tmux(&["capture-pane", "-p", "-J", "-S", "-"]).run().success().stdout
    }

    /// Waits until [`Terminal::text`] contains `wanted`, and returns it.
    #[track_caller]
    pub fn await_text(&self, wanted: &str) -> String {
        eventually(&format!("{wanted:?} on the terminal"), || {
            let text = self.text();
            if text.contains(wanted) { Ok(text) } else { Err(text) }
        })
    }

    /// Closes the window, which hangs up on whatever runs in it.
    pub fn close(self) {
        self.tmux(&["kill-server"]).run().success();
    }

    fn tmux(&self, arguments: &[&str]) -> Command {
        let mut command = self.project.command("tmux");
        command.args(["-f", "/dev/null", "-S"]).arg(self.project.dir.with_extension("tmux")).args(arguments);
        command
    }
}
