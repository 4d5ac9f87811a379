//! Finds secrets by their shape, for the values that no configuration, plan or state told us about.

use std::sync::LazyLock;

use aho_corasick::AhoCorasick;
use regex::{Captures, Regex};

use super::HIDDEN;
use crate::pattern;

const NAME: &str = r"(?i-u:passw(?:or)?d|passphrase|_pass|_pw|mysql_pwd|client[_-]key[_-]data|secret|token|(?:api|access|private|secret|license)[_-]?key)";
/// A quoted string, also inside another, or a bare word.
const VALUE: &str = r#"\\"[^"\n]*\\"|"[^"\n]*"|'[^'\n]*'|[^\s"',;&]+"#;

/// Every shape holds one of these, and most lines hold none.
static HINTS: LazyLock<AhoCorasick> = LazyLock::new(|| {
    let hints = [
        "pass",
        "Pass",
        "PASS",
        "ecret",
        "ECRET",
        "oken",
        "OKEN",
        "key",
        "Key",
        "KEY",
        "://",
        "orization",
        "-var",
        "TF_VAR_",
        "mysql",
        "_pw",
        "_PW",
        "curl ",
    ];
    AhoCorasick::new(hints).expect("constant patterns")
});

static PEM_KEY: LazyLock<Regex> =
    LazyLock::new(|| pattern(r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?s:.*?)(-----END [A-Z0-9 ]*-----|\z)"));

/// In each alternative, the one group that takes part is the secret.
static SHAPES: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        &[
            r#"(?:failed to parse|signer from raw|signer from) private key ("(?s:[^"\\]|\\.)*"?)"#,
            r"://[^/\s:@]*:([^/\s@]+)@",
            r#"(?i-u:authorization): *[A-Za-z]+ +([^\s"'\\]+)"#,
            &format!(r"(?:sshpass +-p *|--{NAME} +)({VALUE})"),
            &format!(r"mysql[a-z]* (?:[^|;&\n]* )?-p({VALUE})"),
            r#"curl (?:[^|;&\n]* )?(?:-u|--user) +\\?["']?[^\s:]+:([^\s"'\\]+)"#,
            r#"(?:^|\s)--?var[ =](?:'[A-Za-z0-9_-]+=([^']*)'|"[A-Za-z0-9_-]+=([^"]*)")"#,
            &format!(r"(?:(?:^|\s)--?var[ =]|TF_VAR_)[A-Za-z0-9_-]+=({VALUE})"),
            &format!(r#"{NAME}(?:\\?["'] *[=:]| *=) *({VALUE})"#),
            // In a sentence, as in "reading secret: AccessDenied", a colon brings a reason and not a value.
            &format!(r"(?:^[ -]*[A-Za-z0-9_.-]*{NAME}|(?i-u:password)): *({VALUE})"),
        ]
        .join("|"),
    )
});

/// What follows a secret's name without being one: a banner's flag, a placeholder, a reference, a call, a key's path.
static HARMLESS: LazyLock<Regex> = LazyLock::new(|| {
    pattern(
        r#"^(?:true|false|null|\(.*|["']?\$[{(A-Z].*|"?(?:var|local|self|each|data|module|tls_private_key)\..*|"?[a-z0-9]+\(.*|"?(?:~|\.\.?)/.*)$"#,
    )
});

/// Whether a variable, attribute or output of this name usually holds a secret.
pub fn is_secret_name(name: &str) -> bool {
    static SECRET: LazyLock<Regex> = LazyLock::new(|| {
        pattern(&format!(r"(?:{NAME}|(?i-u:(?:^|_)pass))(?i-u:s|_?(?:pem|openssh|value|base64|b64))?$"))
    });
    SECRET.is_match(name)
}

#[derive(PartialEq, Eq)]
pub enum Ending {
    Plain,
    /// The text opens a private key and does not close it.
    InsideKey,
}

pub fn hide(text: &mut String) -> Ending {
    let mut ending = Ending::Plain;
    if !HINTS.is_match(text.as_str()) {
        return ending;
    }
    let without_keys = PEM_KEY.replace_all(text, |found: &Captures| {
        if found[1].is_empty() {
            ending = Ending::InsideKey;
        }
        HIDDEN
    });
    let replaced = SHAPES.replace_all(&without_keys, |found: &Captures| {
        let whole = found.get_match();
        let secret = found.iter().skip(1).flatten().next().unwrap_or(whole);
        if secret.is_empty() || HARMLESS.is_match(secret.as_str()) {
            return whole.as_str().to_owned();
        }
        [&without_keys[whole.start()..secret.start()], HIDDEN, &without_keys[secret.end()..whole.end()]].concat()
    });
    *text = replaced.into_owned();
    ending
}

/// Whether a line can be part of a PEM block's body or headers.
pub fn is_key_body(line: &str) -> bool {
    static BODY: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"^[\s+~-]*(?:[A-Za-z0-9+/=]*|(?:Proc-Type|DEK-Info): .*)\s*$"));
    BODY.is_match(line)
}

/// Keeps only the exit status of a failed `local-exec`.
pub fn hide_command(detail: &mut String) {
    static STATUS: LazyLock<Regex> =
        LazyLock::new(|| pattern(r"':\s+(exit\s+status\s+\d+|signal:\s+[a-z]+)\.\s+Output:"));
    if detail.starts_with("Error running command") {
        let status = STATUS.captures(detail).map_or("failed".to_owned(), |found| found[1].to_owned());
        *detail = format!("Error running command '{HIDDEN}': {status}. Output: {HIDDEN}");
    }
}
