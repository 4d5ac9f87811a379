//! What the ladder sends to a peer, and how it takes odd answers.

use applywatch_model::{Arg, By, Connection, Fault, Origin, Outcome};
use applywatch_probe::{Environment, Login, climb};
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use tokio::net::TcpListener;

const WINRM: [(Arg, &str); 2] = [(Arg::Type, "winrm"), (Arg::Password, "secret")];
const CHALLENGE: &[u8] =
    b"HTTP/1.1 401 \r\nWWW-Authenticate: Negotiate\r\nWWW-Authenticate: Basic realm=\"WSMAN\"\r\n\r\n";

/// Climbs to a peer that says `answer`, and returns the outcome with all that the peer was sent.
async fn against(answer: &[u8], arguments: &[(Arg, &str)], login: Login) -> (Outcome, String) {
    let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
    let port = listener.local_addr().unwrap().port().to_string();
    let mut connection = Connection { complete: true, ..Connection::default() };
    for (arg, value) in [(Arg::Host, "127.0.0.1"), (Arg::Port, &port)].iter().chain(arguments) {
        connection.learn(*arg, value, Origin::User);
    }
    let peer = async {
        let (mut stream, _) = listener.accept().await.unwrap();
        let mut received = Vec::new();
        // The ladder may hang up at any point.
        stream.write_all(answer).await.ok();
        stream.shutdown().await.ok();
        stream.read_to_end(&mut received).await.ok();
        String::from_utf8_lossy(&received).into_owned()
    };
    let environment = Environment::default();
    let (attempt, received) = tokio::join!(climb(&connection, &environment, By::Reprobe, login), peer);
    (attempt.outcome, received)
}

#[tokio::test]
async fn odd_greetings_are_named_briefly() {
    let (foreign, closed) = (
        |speaks: Option<&str>| Fault::WrongProtocol { speaks: speaks.map(Into::into) },
        Fault::Stalled { closed: true },
    );
    for (answer, expected) in [
        (&b"220 mail ready\r\n"[..], foreign(Some("FTP or SMTP"))),
        (&vec![0x1b; 100_000], foreign(None)),
        (b"Exceeded MaxStartups\r\n", closed.clone()),
        (b"SSH-2.0-cut sho", closed.clone()),
        (b"SSH-2.0-huge\r\n\xff\xff\xff\xff", closed.clone()),
        (b"", closed),
    ] {
        let (Outcome::Failed { fault, message, .. }, _) = against(answer, &[], Login::Always).await else { panic!() };
        assert_eq!(fault, expected, "{message}");
        assert!(message.len() < 200 && !message.contains(char::is_control), "{message}");
    }
}

#[tokio::test]
async fn winrm_is_only_asked_to_identify_itself() {
    let (outcome, received) = against(CHALLENGE, &WINRM, Login::Always).await;
    assert!(matches!(outcome, Outcome::Failed { fault: Fault::AuthRejected { .. }, .. }), "{outcome:?}");
    assert!(received.contains("Authorization: Basic") && received.contains("Identify"), "{received}");
    assert!(!received.contains("shell"), "{received}");
}

#[tokio::test]
async fn winrm_gets_no_password_with_ntlm_or_after_the_run() {
    let ntlm = [WINRM[0], WINRM[1], (Arg::UseNtlm, "true")];
    for (arguments, login, says) in [
        (&ntlm[..], Login::Always, "the NTLM login was not tried"),
        (&WINRM, Login::KnownHosts(Vec::new()), "the password was not sent"),
        (&WINRM, Login::Never, "login was not tried"),
    ] {
        let (outcome, received) = against(CHALLENGE, arguments, login).await;
        assert!(matches!(&outcome, Outcome::Stopped { reason } if reason.contains(says)), "{outcome:?}");
        assert!(received.starts_with("POST") && !received.contains("Authorization"), "{received}");
    }
}
