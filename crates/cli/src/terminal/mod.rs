//! A run in the terminal: progress on standard output, errors and findings on standard error.

mod banners;
mod early_errors;
mod findings;
mod github;
mod layout;
mod live;
mod progress;
mod screen;
mod status;
mod warnings;

use std::collections::HashSet;
use std::io::{self, IsTerminal, Write};
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use applywatch_model::{Event, Kind, Millis, Operation, Phase, Run, RunStatus, Severity};
use applywatch_monitor::{Console, OutputMode};
use applywatch_report::{diagnostic, one_line};
use applywatch_terraform::invocation::Invocation;
use applywatch_view::Cause;
use console::{Color, Term, style};

use self::banners::{Banners, Folded};
use self::early_errors::EarlyErrors;
use self::findings::{Findings, closing_causes, color, headed, headline};
use self::layout::{Size, rows_of, wrap_prose};
use self::live::View;
use self::screen::Screen;
use self::warnings::Warnings;

const REDRAW: Duration = Duration::from_millis(200);
/// Where it cannot be redrawn, the status is printed this often, which also keeps a CI job alive.
const HEARTBEAT: Duration = Duration::from_secs(10);
/// How many causes are named again, if the closing text has pushed them off the screen.
const RECALLED_CAUSES: usize = 3;

pub struct Terminal(Mutex<State>);

struct State {
    screen: Screen,
    mode: OutputMode,
    /// Standard output is for a program to read, so nothing of ours may go there.
    is_stdout_terraforms: bool,
    findings: Findings,
    early_errors: EarlyErrors,
    /// The errors about no resource that have been printed in this run.
    general_errors: HashSet<String>,
    warnings: Warnings,
    banners: Banners,
    /// The count of planned changes. Terraform gives it even for a plan that failed, and only then says why.
    plan_totals: Option<String>,
    expected_end: Option<Millis>,
    /// A resource has ended since the last error or summary.
    has_old_rows: bool,
    /// When the status is next to be drawn or, without a terminal, printed.
    due: Instant,
}

impl Terminal {
    /// For a Terraform that someone else started.
    pub fn new() -> Self {
        Self::with(false, false)
    }

    /// For a Terraform that we start, whose flags say how its output is to look.
    pub fn for_call(invocation: &Invocation) -> Self {
        let is_set = |name| invocation.flag(name) == Some(true);
        if is_set("no-color") {
            console::set_colors_enabled(false);
            console::set_colors_enabled_stderr(false);
        }
        Self::with(is_set("compact-warnings"), is_set("json") || invocation.subcommand == "plan")
    }

    fn with(compact_warnings: bool, is_stdout_terraforms: bool) -> Self {
        let screen = Screen::new();
        let due = Instant::now() + if screen.is_live() { REDRAW } else { HEARTBEAT };
        Self(Mutex::new(State {
            screen,
            mode: OutputMode::Passthrough,
            is_stdout_terraforms,
            findings: Findings::default(),
            early_errors: EarlyErrors::default(),
            general_errors: HashSet::new(),
            warnings: Warnings::new(compact_warnings),
            banners: Banners::default(),
            plan_totals: None,
            expected_end: None,
            has_old_rows: false,
            due,
        }))
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl State {
    fn has_live_view(&self) -> bool {
        self.screen.is_live() && self.mode == OutputMode::Rendered
    }

    fn show_warnings(&mut self, before_error: bool) {
        if let Some(text) = self.warnings.take(before_error) {
            self.screen.print(text);
        }
    }

    /// Prints what was kept until it was known that no error follows.
    fn show_held(&mut self) {
        if let Some(line) = self.plan_totals.take() {
            self.screen.print(line);
        }
        self.show_warnings(false);
    }

    /// Words one of Terraform's events.
    fn render(&mut self, run: &Run, event: &Event) {
        // Rows of resources that have ended would push Terraform's last words up for nothing.
        let is_last_word = matches!(event.kind, Kind::Diagnostic(_) | Kind::Summary(_));
        if is_last_word && std::mem::take(&mut self.has_old_rows) && self.screen.is_live() {
            self.show_status(run, applywatch_probe::now());
        }
        self.has_old_rows |= matches!(event.kind, Kind::Finished { .. });
        match &event.kind {
            Kind::EarlyError { .. } => return self.early_errors.note(),
            Kind::Summary(summary) if summary.operation == Operation::Plan => {
                self.plan_totals = progress::line(run, event).filter(|_| !run.has_errors());
                return;
            }
            Kind::Diagnostic(it) if it.severity == Severity::Warning => return self.warnings.add(it),
            // After an interrupt, Terraform says `execution halted` twice for each resource.
            Kind::Diagnostic(it) if it.address.is_none() && !self.general_errors.insert(diagnostic(it)) => return,
            Kind::Diagnostic(it) => {
                self.plan_totals = None;
                self.show_warnings(true);
                return self.screen.error(headed(&diagnostic(&self.early_errors.without_repetition(it)), Color::Red));
            }
            Kind::Output { address, text } => {
                let provisioner = run.resources.get(&**address).and_then(|it| it.provisioners.last());
                let connects = provisioner.is_some_and(applywatch_model::Provisioner::connects);
                if let Folded::Replaced(lines) = self.banners.read(address, text, connects) {
                    for line in lines {
                        self.screen.print(progress::about(address, &one_line(&line)));
                    }
                    return;
                }
            }
            Kind::ProvisionerStarted { address, .. }
            | Kind::ProvisionerFinished { address, .. }
            | Kind::Finished { address, .. } => {
                self.findings.note_change();
                if let Some(line) = self.banners.end(address) {
                    self.screen.print(progress::about(address, &one_line(&line)));
                }
            }
            _ => {}
        }
        let Some(line) = progress::line(run, event) else { return };
        if !matches!(event.kind, Kind::Log { .. }) {
            self.show_held();
        }
        if matches!(event.kind, Kind::Output { .. }) {
            self.screen.print_unless_blocked(line);
        } else {
            self.screen.print(line);
        }
    }

    fn show_status(&mut self, run: &Run, now: Millis) {
        if !self.screen.is_live() {
            self.due = Instant::now() + HEARTBEAT;
            return self.screen.print_unless_blocked(status::printed(run, now));
        }
        self.due = Instant::now() + REDRAW;
        let view =
            View { run, now, size: Size::of(&Term::stdout()).unwrap_or_default(), expected_end: self.expected_end };
        let is_asked = run.is_asking_on_terminal() || self.screen.is_in_use();
        self.screen.view(if is_asked { view.still_lines() } else { view.lines() });
    }

    fn end(&mut self, id: &str, run: &Run) {
        self.show_held();
        let (causes, are_pinned) = (closing_causes(run), self.has_live_view());
        let mut texts = self.findings.close(run, &causes, &self.screen, are_pinned);
        if run.status == RunStatus::Unknown {
            texts.push("applywatch: the output stops before the run's end, so its result is unknown".to_owned());
        }
        // `plan` adds nothing to Terraform's output unless something is wrong.
        let is_plan = run.info.operation == Operation::Plan;
        if !is_plan {
            texts.extend(applywatch_report::closing(run).map(|text| format!("\n{text}")));
        }
        texts.extend(recalled(&causes, &texts));
        let has_failed =
            run.status != RunStatus::Succeeded && (self.mode == OutputMode::Rendered || run.phase == Phase::Applying);
        if !causes.is_empty() || (has_failed && !self.is_stdout_terraforms) {
            texts.push(format!("\nThe whole run: applywatch report {id}"));
        }
        self.screen.close(texts.join("\n"));
        // A file that is watched can hold another run.
        (self.findings, self.early_errors, self.general_errors) = Default::default();
        if github::is_running() {
            for annotation in github::annotations(run, &causes) {
                self.screen.command(annotation, self.is_stdout_terraforms);
            }
        }
        if let Some(Err(error)) = (!is_plan || !causes.is_empty()).then(|| github::add_to_summary(id, run)) {
            self.screen.error(format!("applywatch: cannot write the step summary: {error}"));
        }
    }
}

/// The causes' headlines, if the closing `texts` are too long for the first to stay on the terminal.
fn recalled(causes: &[Cause], texts: &[String]) -> Option<String> {
    // The run's link, and a shell's prompt of two lines.
    const ROWS_TO_COME: usize = 5;
    let size = Size::of(&Term::stderr()).filter(|_| !causes.is_empty())?;
    let rows: usize = texts.iter().map(|text| rows_of(text, size.columns)).sum();
    let line = |Cause { finding, quote, .. }: &Cause| {
        let quote = quote.as_ref().map(|it| format!(" \"{}\"", applywatch_report::one_line(it))).unwrap_or_default();
        let text = wrap_prose(&(headline(finding) + &quote), &Term::stderr());
        format!("\n{}", style(text).for_stderr().fg(color(finding.verdict)).bold())
    };
    (rows + ROWS_TO_COME > size.rows).then(|| causes.iter().take(RECALLED_CAUSES).map(line).collect())
}

impl Console for Terminal {
    fn set_mode(&self, mode: OutputMode) {
        self.state().mode = mode;
    }

    fn share_stderr(&self) {
        if io::stderr().is_terminal() {
            self.state().screen.stop_redrawing();
        }
    }

    fn has_colour(&self) -> bool {
        console::colors_enabled()
    }

    fn shows_time_left(&self) -> bool {
        self.state().has_live_view()
    }

    fn expect_end(&self, at: Option<Millis>) {
        self.state().expected_end = at;
    }

    fn event(&self, id: &str, run: &Run, event: &Event) {
        let state = &mut *self.state();
        match &event.kind {
            Kind::Finding { address, finding } => {
                state.findings.note(run, address.as_ref(), finding);
                if state.screen.is_live() {
                    state.due = Instant::now();
                }
            }
            Kind::Notice { text } if run.info.operation != Operation::Plan => {
                let text = wrap_prose(&format!("applywatch: {}", one_line(text)), &Term::stderr());
                state.screen.error(style(text).for_stderr().dim().to_string());
            }
            Kind::Ended { .. } => state.end(id, run),
            _ if state.mode == OutputMode::Rendered => state.render(run, event),
            Kind::Diagnostic(it) if it.severity == Severity::Warning => state.warnings.note_shown(it),
            // Sets the progress off from the plan.
            Kind::Phase(Phase::Applying) if !state.is_stdout_terraforms => state.screen.print(String::new()),
            _ => {}
        }
    }

    fn progress(&self, _id: &str, run: &Run) {
        let (state, now) = (&mut *self.state(), applywatch_probe::now());
        for (address, line) in state.banners.take_whole() {
            state.screen.print(progress::about(&address, &one_line(&line)));
        }
        let are_pinned = state.has_live_view();
        state.findings.flush(run, now, &state.screen, are_pinned);
        if !state.screen.is_live() {
            state.early_errors.flush(run, &state.screen);
        }
        if state.mode == OutputMode::Rendered && run.ended_at.is_none() && state.due <= Instant::now() {
            state.show_status(run, now);
        }
    }

    fn warn(&self, text: &str) {
        self.state().screen.error(format!("applywatch: {}", one_line(text)));
    }

    fn flush(&self) {
        let written = self.state().screen.settle();
        let _ = written.recv();
    }

    fn show_state(&self, state: &str) -> bool {
        self.flush();
        io::stderr().write_all(state.as_bytes()).is_ok()
    }

    fn ask(&self, question: &str, secret: bool) -> Option<String> {
        self.flush();
        let _ =
            io::stdout().write_all(applywatch_report::plain(question).as_bytes()).and_then(|()| io::stdout().flush());
        let answer = if secret && io::stdin().is_terminal() {
            rpassword::read_password().ok()
        } else {
            // Terraform takes input that ends without a line break for no answer.
            let mut line = String::new();
            io::stdin().read_line(&mut line).ok().filter(|_| line.ends_with('\n')).map(|_| line.trim_end().to_owned())
        };
        let _ = writeln!(io::stdout());
        answer
    }
}
