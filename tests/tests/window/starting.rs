//! The program itself: its arguments, its one instance, and its size.

use applywatch_tests::{APPLY, Launch, Tool, eventually, sealed, xdotool};

use crate::HEADER;

#[test]
fn without_a_window_it_says_why_in_one_line() {
    sealed(|lab| {
        let project = lab.project("none", "");
        let desktop = || project.command(Tool::Desktop.path());
        desktop().arg("--help").run().success().says("[RUN]");
        desktop().arg("--version").run().success().says(env!("CARGO_PKG_VERSION"));
        for (finished, reason) in [
            (desktop().run(), "there is no display"),
            (project.on_display(Tool::Desktop.path()).run(), "cannot connect to the display"),
            (project.on_display(Tool::Desktop.path()).arg("nosuch").run(), "no run has the id"),
        ] {
            let finished = finished.code(2).complains(reason);
            assert_eq!(finished.stderr.lines().count(), 1, "{finished}");
        }
    });
}

#[test]
fn there_is_one_window_and_it_remembers_its_size() {
    sealed(|lab| {
        let _display = lab.display();
        let project = lab.project("site", "resource \"terraform_data\" \"a\" {}\n");
        project.applywatch(APPLY).run().success();
        project.applywatch(&["destroy", "-auto-approve"]).run().success();
        let ids = project.runs();
        let window = project.window(&[&ids[1]]);
        window.sees(HEADER, "site apply");
        project.on_display(Tool::Desktop.path()).arg("last").run().success();
        window.sees(HEADER, "site destroy");

        let native = ["search", "--onlyvisible", "--name", "^applywatch$"];
        assert_eq!(xdotool(&native).run().stdout.lines().count(), 1);
        let has_size = |window: &applywatch_tests::Window| {
            eventually("the size", || {
                let size = window.script("return `${innerWidth}x${innerHeight}`", &[]);
                (size == "1000x700").then_some(()).ok_or_else(|| size.to_string())
            });
        };
        xdotool(&native).args(["windowsize", "1000", "700"]).run().success();
        has_size(&window);
        xdotool(&["mousemove", "500", "20", "key", "ctrl+q"]).run().success();
        applywatch_tests::wait_until("the window to close", || !xdotool(&native).run().status.success());
        window.kill();
        has_size(&project.window(&[]));
    });
}
