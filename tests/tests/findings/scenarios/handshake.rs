//! Faults between an open port and the login.

use std::io::{Read, Write};
use std::net::{TcpListener, TcpStream};
use std::thread;

use applywatch_model::Code::{AlgorithmMismatch, HandshakeStalled, HostKeyMismatch, WrongProtocol};
use applywatch_tests::Key;

use super::{Group, Table, certify};

pub const GROUP: Group = Group { codes: &[WrongProtocol, HandshakeStalled, AlgorithmMismatch, HostKeyMismatch], build };

impl Table<'_> {
    /// Serves each connection to a new port of the host on a thread of its own.
    pub(super) fn serve(&mut self, answer: impl Fn(TcpStream) -> std::io::Result<()> + Clone + Send + 'static) -> u16 {
        let port = self.port();
        let listener = self.host.enter(|| TcpListener::bind(("0.0.0.0", port))).unwrap();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let answer = answer.clone();
                thread::spawn(move || answer(stream));
            }
        });
        port
    }
}

fn build(table: &mut Table) {
    strangers(table);
    algorithms(table);
    host_keys(table);
    host_certificates(table);
}

fn strangers(table: &mut Table) {
    let http = table.serve(|mut stream| {
        stream.read_exact(&mut [0; 8])?;
        stream.write_all(b"HTTP/1.1 400 Bad Request\r\n\r\n")?;
        stream.shutdown(std::net::Shutdown::Write)?;
        stream.read_to_end(&mut Vec::new()).map(drop)
    });
    table.fault("http", WrongProtocol, "speaks HTTP").port(http).live_only();
    let target = (table.host.ip.clone(), 22);
    let chatty = table.serve(move |mut client| {
        client.write_all(b"Authorised use only\r\n")?;
        let mut server = TcpStream::connect(&target)?;
        let (mut from, mut to) = (client.try_clone()?, server.try_clone()?);
        thread::spawn(move || std::io::copy(&mut from, &mut to));
        std::io::copy(&mut server, &mut client).map(drop)
    });
    table.near_miss("words_before_the_version", WrongProtocol).port(chatty);

    let mute = table.serve(|mut stream| stream.read_to_end(&mut Vec::new()).map(drop));
    table.fault("mute", HandshakeStalled, "says nothing").port(mute).live_only();
    let [full, roomy] = ["MaxStartups 1", "MaxStartups 10"].map(|limit| table.sshd(&[limit, "LoginGraceTime 0"]));
    for port in [full, roomy] {
        let mut squatter = TcpStream::connect((table.host.ip.as_str(), port)).unwrap();
        squatter.read_exact(&mut [0; 4]).unwrap();
        thread::spawn(move || squatter.read_to_end(&mut Vec::new()));
    }
    table.fault("no_startups_left", HandshakeStalled, "MaxStartups").port(full);
    table.near_miss("startups_left", HandshakeStalled).port(roomy);
}

fn algorithms(table: &mut Table) {
    let faults: [(_, &[_], _); 3] = [
        ("cbc", &["Ciphers aes256-cbc"], "The server offers aes256-cbc"),
        ("group16", &["KexAlgorithms diffie-hellman-group16-sha512"], "no key exchange algorithm"),
        ("umac", &["Ciphers aes128-ctr", "MACs umac-128@openssh.com"], "no MAC algorithm"),
    ];
    for (name, options, says) in faults {
        let port = table.sshd(options);
        table.fault(name, AlgorithmMismatch, says).port(port);
    }
    let near_misses: [(_, &[_]); 3] = [
        ("ctr", &["Ciphers aes256-ctr", "KexAlgorithms ecdh-sha2-nistp384"]),
        ("sha1", &["Ciphers aes192-ctr", "MACs hmac-sha1", "KexAlgorithms diffie-hellman-group14-sha1"]),
        ("umac_unused", &["Ciphers aes128-gcm@openssh.com", "MACs umac-128@openssh.com"]),
    ];
    for (name, options) in near_misses {
        let port = table.sshd(options);
        table.near_miss(name, AlgorithmMismatch).port(port);
    }
    let modern = table.custom_sshd(|sshd| sshd.openssh_10().option("KexAlgorithms mlkem768x25519-sha256"));
    table.near_miss("ml_kem", AlgorithmMismatch).port(modern);
}

fn host_keys(table: &mut Table) {
    let (ed25519, stranger) = (table.host.host_key(), table.lab.key.public());
    let rsa = Key::generate("rsa", &["-t", "rsa", "-b", "2048"]);
    let both = table.custom_sshd(|sshd| sshd.host_key(&ed25519).host_key(&rsa));
    table.fault("other_key", HostKeyMismatch, &ed25519.fingerprint()).text("host_key", &stranger);
    table.near_miss("pinned", HostKeyMismatch).text("host_key", &format!("{}\n", ed25519.public()));
    table.fault("lower_ranked", HostKeyMismatch, "ranks higher").port(both).text("host_key", &ed25519.public());
    table.near_miss("higher_ranked", HostKeyMismatch).port(both).text("host_key", &rsa.public());
    table.fault("fingerprint_pinned", HostKeyMismatch, "not a public key").text("host_key", &ed25519.fingerprint());
}

fn host_certificates(table: &mut Table) {
    let authority = Key::generate("authority", &["-t", "ed25519"]);
    let ip = table.host.ip.clone();
    let mut certified = |name, flags: &str| {
        let key = Key::generate(name, &["-t", "ed25519"]);
        let option = format!("HostCertificate {}", certify(table.lab, &authority, &key, flags));
        (table.custom_sshd(|sshd| sshd.host_key(&key).option(&option)), key)
    };
    let (good, key) = certified("good", &format!("-h -n {ip}"));
    let (elsewhere, _) = certified("elsewhere", "-h -n other.lab");
    let (expired, _) = certified("expired", &format!("-h -n {ip} -V -2d:-1d"));
    let authority = authority.public();
    table.near_miss("authority_pinned", HostKeyMismatch).port(good).text("host_key", &authority);
    table.near_miss("certificate_unpinned", HostKeyMismatch).port(good);
    table
        .fault("certified_key_pinned", HostKeyMismatch, "Pin the authority")
        .port(good)
        .text("host_key", &key.public());
    table.fault("other_principal", HostKeyMismatch, "other.lab").port(elsewhere).text("host_key", &authority);
    table.fault("expired", HostKeyMismatch, "expired").port(expired).text("host_key", &authority);
}
