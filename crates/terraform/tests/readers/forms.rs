//! Every way of saving a run gives what its clean stream gives.

use applywatch_model::time::SECOND;
use applywatch_model::{Kind, ResourceStatus, RunStatus};
use applywatch_terraform::log::Clock;

use crate::{MODIFIED, SAVED, each_line, entries, fold, gist, kinds, read_pieces, run, text};

const FAILING: [&str; 6] = [
    "failing.jsonl",
    "failing-tofu-1.9.jsonl",
    "failing-colour.log",
    "failing-plain.log",
    "failing-1.5.log",
    "failing-tofu.log",
];

#[test]
fn the_stream_of_a_failed_apply_is_read() {
    let run = run(&text("failing.jsonl"));
    assert_eq!((run.status, run.times_estimated), (RunStatus::Failed, false));
    assert_eq!(run.tool, Some(("terraform".into(), "1.15.5".into())));
    let counts = run.counts();
    assert_eq!((counts.done, counts.failed, counts.skipped), (4, 4, 1));
    let error = &run.resources["module.child.terraform_data.upload"].diagnostics[0];
    assert_eq!(error.detail, "timeout - last error: dial tcp 127.0.0.4:9: connect: connection refused");
    let source = error.source.as_ref().unwrap();
    assert_eq!(
        (source.to_string().as_str(), source.text.as_deref()),
        ("child/main.tf:2", Some(r#"provisioner "file" {"#))
    );
}

#[test]
fn every_version_and_view_of_a_failed_apply_agrees() {
    let expected = gist(&run(&text("failing.jsonl")));
    for name in FAILING {
        assert_eq!(gist(&run(&text(name))), expected, "{name}");
    }
}

#[test]
fn every_version_and_view_of_a_plan_and_its_apply_agrees() {
    let expected = run(&text("changing.jsonl"));
    assert_eq!((expected.status, expected.counts().done, expected.outputs.len()), (RunStatus::Succeeded, 8, 4));
    for name in ["changing-1.5.jsonl", "changing-tofu.jsonl", "changing-colour.log", "changing-tofu.log"] {
        assert_eq!(gist(&run(&text(name))), gist(&expected), "{name}");
    }
}

#[test]
fn output_keeps_its_own_colours_and_indentation() {
    for name in FAILING {
        let lines = kinds(&text(name)).into_iter().filter_map(|kind| match kind {
            Kind::Output { address, text } if address.ends_with(r#"["a b: [c]"]"#) => Some(text),
            _ => None,
        });
        let lines: Vec<_> = lines.filter(|line| !line.starts_with("Executing")).collect();
        assert_eq!(lines, ["  indented", "\x1b[31mred\x1b[0m plain", "second"], "{name}");
    }
}

#[test]
fn prefixes_change_nothing_but_give_the_times() {
    let prefixes = [
        "2027-01-02T08:MM:SS.1234567Z ",
        "deploy\tRun terraform\t2027-01-02T08:MM:SS.1234567Z ",
        "2027-01-02T08:MM:SS.123456Z 01O ",
        "[2027-01-02T08:MM:SS.123Z] ",
        "2027-01-02 08:MM:SS ",
        "08:MM:SS  ",
        "[08:MM:SS] ",
        "Jan  2 08:MM:SS ",
        "08:MM:SS.123 STDOUT terraform: ",
    ];
    for name in ["failing.jsonl", "failing-colour.log", "failing-plain.log", "changing-colour.log"] {
        let clean = text(name);
        for prefix in prefixes {
            let stamp = |second: usize| prefix.replace("MM:SS", &format!("{:02}:{:02}", second / 60, second % 60));
            let stamped = run(&each_line(&clean, |index, line| format!("{}{line}\r", stamp(index))));
            assert_eq!(gist(&stamped), gist(&run(&clean)), "{name} {prefix}");
            assert!(!stamped.times_estimated, "{name} {prefix}");
            if name == "failing-plain.log" {
                let line = |words| i64::try_from(clean.lines().position(|it| it.contains(words)).unwrap()).unwrap();
                let slow = &stamped.resources["terraform_data.slow"];
                let lines = line("slow: Creation complete") - line("slow: Creating...");
                assert_eq!(slow.ended_at().unwrap() - slow.started_at().unwrap(), lines * SECOND, "{prefix}");
            }
        }
    }
}

#[test]
fn a_time_of_day_passes_midnight() {
    let run = run("23:59:58 a.b: Creating...\n00:00:03 a.b: Creation complete after 5s\n");
    assert_eq!(run.resources[0].ended_at().unwrap() - run.resources[0].started_at().unwrap(), 5 * SECOND);
}

#[test]
fn noise_around_the_run_changes_nothing() {
    let before = "$ ./deploy.sh\nnpm warn old\nError: cache miss\nretrying\n+ terraform apply\n";
    for after in [
        "make: *** [Makefile:3: apply] Error 1\nmore\n",
        "Error: Process completed with exit code 1.\n",
        "##[error]Process completed with exit code 1.\n",
        "me@box:~/infra$ ls\nmain.tf\n",
        "section_end:1:step_script\r\x1b[0K\x1b[31;1mERROR: Job failed: exit code 1\n",
    ] {
        for name in ["failing.jsonl", "failing-plain.log", "failing-colour.log", "changing-tofu.log"] {
            let (clean, noisy) = (run(&text(name)), run(&format!("{before}{}{after}", text(name))));
            assert_eq!(gist(&noisy), gist(&clean), "{name} {after}");
            assert_eq!(noisy.ended_at, clean.ended_at, "{name} {after}");
        }
    }
}

#[test]
fn a_box_survives_powershell_and_interleaved_stdout() {
    let clean = text("failing-colour.log");
    let garbled = clean.replace('│', "Γöé").replace('╷', "Γò╖").replace('╵', "Γò╡");
    let interleaved =
        clean.replacen("{\x1b[0m\x1b[0m\n", "{\nReleasing state lock. This may take a few moments...\n", 1);
    assert_ne!(interleaved, clean);
    for log in [garbled, interleaved] {
        assert_eq!(gist(&run(&log)), gist(&run(&clean)));
    }
}

#[test]
fn text_copied_from_a_terminal_or_a_web_page_is_read() {
    for name in ["failing-plain.log", "changing-tofu.log"] {
        let clean = text(name);
        for copy in [each_line(&clean, |_, line| format!("{line:200}")), clean.replace(' ', "\u{a0}")] {
            assert_eq!(gist(&run(&copy)), gist(&run(&clean)), "{name}");
        }
    }
}

#[test]
fn a_stream_that_went_through_a_formatter_is_read() {
    let clean = text("failing.jsonl");
    let pretty = each_line(&clean, |_, line| format!("{:#}", line.parse::<serde_json::Value>().unwrap()));
    assert_eq!(entries(&pretty), entries(&clean));
}

/// A remote run's log is the `@message` of each hook.
#[test]
fn a_remote_run_is_read_and_marked() {
    let clean = text("failing.jsonl");
    let hooks = clean.lines().filter(|line| line.contains(r#""hook":"#) || line.contains(r#""change"#));
    let rendered = each_line(&hooks.collect::<Vec<_>>().join("\n"), |_, line| {
        format!("\x1b[1m{}\x1b[0m", line.parse::<serde_json::Value>().unwrap()["@message"].as_str().unwrap())
    });
    let errors = text("failing-colour.log").lines().skip_while(|it| !it.contains('╷')).collect::<Vec<_>>().join("\n");
    let opening = "Running apply in HCP Terraform. Output will stream here. Pressing Ctrl-C\n\nTerraform v1.15.5\n";
    let remote =
        run(&format!("{opening}{rendered}{errors}\nOperation failed: failed running terraform apply (exit 1)\n"));
    assert!(remote.remote);
    assert_eq!(gist(&remote), gist(&run(&clean)));
}

#[test]
fn old_versions_errors_find_their_resources() {
    let [eleven, twelve] = ["old-0.11.log", "old-0.12.log"].map(|name| run(&text(name)));
    for run in [&eleven, &twelve] {
        let counts = run.counts();
        assert_eq!((run.status, counts.done, counts.failed, counts.skipped), (RunStatus::Failed, 3, 3, 1));
        for (address, summary, detail) in [
            ("null_resource.refused[0]", "remote-exec", "dial tcp 127.0.0.1:9: connect: connection refused"),
            ("null_resource.refused[1]", "remote-exec", "dial tcp 127.0.0.2:9: connect: connection refused"),
            ("null_resource.broken", "local-exec", "exit status 3. Output: oops"),
        ] {
            let resource = &run.resources[address];
            let error = &resource.diagnostics[0];
            assert_eq!(error.summary, format!("{summary} provisioner error"));
            assert!(error.detail.ends_with(detail), "{error:?}");
            assert_eq!(resource.provisioners[0].ok, Some(false));
        }
    }
    assert_eq!(eleven.resources["null_resource.slow"].id.as_ref().map(|id| id.parse::<u64>().is_ok()), Some(true));
}

#[test]
fn an_error_that_fits_several_resources_fails_them_but_blames_none() {
    let started =
        "a.b: Creating...\na.c: Creating...\na.b: Provisioning with 'file'...\na.c: Provisioning with 'file'...";
    let run = run(&format!("{started}\n\nError: timeout - last error: dial tcp 192.0.2.1:22: i/o timeout\n"));
    assert_eq!((run.counts().failed, &run.diagnostics[0].address), (2, &None));
}

#[test]
fn terragrunt_units_are_runs_of_their_own() {
    let (reader, entries) = read_pieces(SAVED, [text("terragrunt.log").as_str()]);
    let runs = fold(&entries);
    assert_eq!(runs.len(), 2);
    let of = |unit| &runs[(0..2).find(|&run| reader.unit(run) == Some(unit)).unwrap()];
    assert_eq!(gist(of("east")), gist(&run(&text("failing.jsonl"))));
    assert_eq!((of("west").status, of("west").counts().done), (RunStatus::Succeeded, 8));
}

#[test]
fn missing_times_are_estimated_to_end_when_the_file_did() {
    let run = run(&text("failing-plain.log"));
    assert!(run.times_estimated);
    let slow = &run.resources["terraform_data.slow"];
    let log = text("failing-plain.log");
    let seconds: i64 = log.split_once("slow: Creation complete after ").unwrap().1[..2].parse().unwrap();
    assert_eq!((slow.started_at(), run.ended_at), (Some(MODIFIED - seconds * SECOND), Some(MODIFIED)));
    let failed_early = run.resources["terraform_data.nested"].ended_at().unwrap();
    assert!(failed_early <= slow.started_at().unwrap() + 2 * SECOND);
    assert!(!fold(&read_pieces(Clock::Live, [text("failing-plain.log").as_str()]).1)[0].times_estimated);
}

#[test]
fn an_excerpt_gives_what_it_shows() {
    let run = run("aws_instance.web: Still creating... [4m50s elapsed]\n\
        aws_instance.web (remote-exec): Connecting to remote host via SSH...\n\
        aws_instance.web: Still creating... [id=i-1, 5m0s elapsed]");
    let web = &run.resources[0];
    assert_eq!((web.status, web.started_at()), (ResourceStatus::Unknown, Some(MODIFIED - 300 * SECOND)));
    assert_eq!((web.provisioners[0].kind.as_str(), run.ended_at), ("remote-exec", Some(MODIFIED)));
}

#[test]
fn wrapped_text_is_joined_again() {
    let run = run("╷\n│ Error: file provisioner error\n│ \n\
        │ timeout - last error: SSH authentication failed (root@192.0.2.10:22): ssh:\n\
        │ handshake failed: EOF\n│ Next line.\n│   indented\n╵\n");
    let detail = "timeout - last error: SSH authentication failed (root@192.0.2.10:22): ssh: handshake failed: EOF";
    assert_eq!(run.diagnostics[0].detail, format!("{detail}\nNext line.\n  indented"));
}
