//! Past runs: search, comparison, trends, export, import and deletion.

use applywatch_tests::{APPLY, Launch, Port, Stroke, provisioned, sealed};

use crate::{HEADER, PANE, ROWS, RUNS};

#[test]
fn runs_are_searched_compared_exported_and_deleted() {
    sealed(|lab| {
        let _display = lab.display();
        let web = lab.host("web");
        let _sshd = web.sshd().start();
        web.set_port(22, Port::Reject);
        let project = lab.project("site", &provisioned("web", &web.ip, &[("timeout", "\"1s\"")]));
        project.applywatch(APPLY).run().code(1);
        web.set_port(22, Port::Open);
        project.write("main.tf", provisioned("web", &web.ip, &[]));
        project.applywatch(APPLY).run().success();
        let failed = project.runs().remove(1);
        let window = project.window(&[]);
        window.counts(RUNS, 2);

        for (search, found) in [("status:failed", "port refused"), ("\"provisioned web\"", "1 resource")] {
            window.fill("Search runs", search);
            window.until(RUNS, found, |runs| runs.len() == 1 && runs[0].contains(found));
        }
        window.fill("Search runs", "status:broken");
        window.sees("nav [role=alert]", "\"broken\" is not a status");
        window.keys(&Stroke::Escape);
        window.counts(RUNS, 2);

        window.select("terraform_data.web");
        window.press("History");
        window.sees(PANE, "Failed in 1 of 2 finished runs");
        window.sees(PANE, "timeout = \"1m\"");

        window.press("Compare");
        window.click(&format!("//button[@data-run='{failed}']"));
        window.sees("main section", "Fixed 1 terraform_data.web failed");
        window.click("//button[contains(., 'Earlier')]");
        window.sees(HEADER, "Failed");

        let formats = [("Markdown", "port_refused"), ("HTML", "</html>"), ("Trace", "traceEvents"), ("Whole run", "")];
        for (format, content) in formats {
            let path = project.dir.join(format);
            window.press("Export");
            window.choose(format);
            window.fill("Save as", &path.to_string_lossy());
            window.press("Save");
            window.counts("dialog", 0);
            assert!(String::from_utf8_lossy(&std::fs::read(path).unwrap()).contains(content), "{format}");
        }
        window.press("Export");
        window.fill("Save as", &project.dir.join("main.tf").to_string_lossy());
        window.press("Save");
        window.sees("dialog", "A file with this name exists");
        window.press("Cancel");
        assert!(project.read("main.tf").starts_with("resource"));

        let before = project.report_of(&failed);
        window.press("Delete");
        window.press("Delete run");
        window.counts(RUNS, 1);
        window.sees(HEADER, "Succeeded");

        let export = std::fs::read(project.dir.join("Whole run")).unwrap();
        window.press("Open a file");
        window.fill("File", &project.write("cut", &export[..export.len() - 20]).to_string_lossy());
        window.press("Open");
        window.sees("dialog [role=alert]", "Cannot load");
        window.fill("File", &project.dir.join("Whole run").to_string_lossy());
        window.press("Open");
        window.sees(HEADER, "Failed");
        assert_eq!(*project.report_of(&failed), *before);
    });
}

#[test]
fn a_port_that_the_log_does_not_give_is_shown_as_assumed() {
    sealed(|lab| {
        let _display = lab.display();
        let web = lab.host("web");
        let _sshd = web.sshd().port(2200).start();
        let project = lab.project("site", &provisioned("web", &web.ip, &[("port", "2200")]));
        let log = project.write("ci.log", project.terraform(APPLY).run().success().stdout);
        project.applywatch(&["load"]).arg(log).run().success();
        let window = project.window(&[]);
        window.sees(ROWS, &format!("{}:22 ?", web.ip));
        window.select("terraform_data.web");
        window.sees(PANE, &format!("{}:22 (port assumed)", web.ip));
        window.press("Attempts");
        window.click("//summary");
        window.sees(PANE, "port 22 (assumed)");
        window.keys("y");
        window.sees("[role=status]", "Copied the report");
    });
}

#[test]
fn work_that_outlasts_its_dialog_still_tells_its_failure() {
    sealed(|lab| {
        let _display = lab.display();
        let project = lab.project("site", "resource \"terraform_data\" \"a\" {}\n");
        project.applywatch(APPLY).run().success();
        // Opening a pipe waits for its other end.
        project.shell("mkfifo pipe").run().success();
        let window = project.window(&[]);
        window.sees(HEADER, "Succeeded");
        window.press("Open a file");
        window.fill("File", &project.dir.join("pipe").to_string_lossy());
        window.press("Open");
        window.sees("dialog", "Open…");
        window.press("Cancel");
        window.counts("dialog", 0);
        project.shell("cat terraform.tfstate > pipe").run().success();
        window.sees("[role=status]", "state");
    });
}
