//! Markup in an address, in output and in a host's banner stays text.

use std::io::Write;
use std::net::{Shutdown, TcpListener};

use applywatch_tests::{APPLY, Launch, connection, sealed};

use crate::{DIAGNOSIS, PANE, ROWS};

const MARKUP: &str = "<img src=x onerror=window.injected=1>";

#[test]
fn markup_stays_text() {
    sealed(|lab| {
        let _display = lab.display();
        let host = lab.host("odd");
        let listener = host.enter(|| TcpListener::bind("0.0.0.0:22")).unwrap();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                write!(stream, "HTTP/1.1 400 {MARKUP}\r\n\r\n").ok();
                stream.shutdown(Shutdown::Write).ok();
                std::io::copy(&mut stream, &mut std::io::sink()).ok();
            }
        });
        let main = format!(
            r#"resource "terraform_data" "odd" {{
  for_each = toset(["{MARKUP}"])
  {}
  provisioner "local-exec" {{
    command = "printf 'said {MARKUP}\\033]0;title\\007.\\n'"
  }}
  provisioner "remote-exec" {{
    inline = ["true"]
  }}
}}"#,
            connection(&host.ip, &[])
        );
        let project = lab.project("hostile", &main);
        let _apply = project.applywatch(APPLY).start();
        let window = project.window(&[]);
        let inert = || {
            let traces = "return [window.injected ?? null, document.querySelectorAll('img').length, document.title]";
            assert_eq!(window.script(traces, &[]), serde_json::json!([null, 0, "applywatch"]));
        };

        window.sees(ROWS, &format!("terraform_data.odd[\"{MARKUP}\"]"));
        window.sees(DIAGNOSIS, MARKUP);
        window.sees(&format!("{PANE} article"), &format!("HTTP/1.1 400 {MARKUP}"));
        inert();
        window.press("Output");
        window.fill("Search output", "said");
        window.sees("[role=log]", &format!("said {MARKUP}."));
        inert();
    });
}
