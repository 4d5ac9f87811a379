//! The lab's own faults are real. Without this, the scenarios that rely on them could not fail.

use std::io::ErrorKind;
use std::net::{SocketAddr, TcpListener, TcpStream, ToSocketAddrs};
use std::time::Duration;

use applywatch_tests::{Launch, Port, provisioned, sealed};

fn dial(host: &str, port: u16) -> Result<(), ErrorKind> {
    let address = SocketAddr::new(host.parse().unwrap(), port);
    TcpStream::connect_timeout(&address, Duration::from_secs(2)).map(drop).map_err(|error| error.kind())
}

#[test]
fn ports_names_and_limits_behave_as_set() {
    sealed(|lab| {
        let host = lab.host("web");
        let _listener = host.enter(|| TcpListener::bind("[::]:80")).unwrap();
        for (state, outcome) in [
            (Port::Drop, Err(ErrorKind::TimedOut)),
            (Port::Reject, Err(ErrorKind::ConnectionRefused)),
            (Port::Unreachable, Err(ErrorKind::HostUnreachable)),
            (Port::Open, Ok(())),
        ] {
            host.set_port(80, state);
            assert_eq!(dial(&host.ip, 80), outcome, "{state:?}");
        }
        assert_eq!(host.connections(80), 4);

        host.limit(80);
        host.add_address("10.0.1.5");
        for address in [&host.ip, &host.public_ip, &host.ipv6, "10.0.1.5", &host.ip] {
            assert_eq!(dial(address, 80), Ok(()), "{address}");
        }
        assert_eq!(dial(&host.ip, 80), Err(ErrorKind::ConnectionRefused));

        lab.dns(&[("web.lab.test", &host.ip)]);
        assert_eq!("web.lab.test:80".to_socket_addrs().unwrap().next().unwrap().ip().to_string(), host.ip);
        assert!("other.lab.test:80".to_socket_addrs().is_err());
    });
}

#[test]
fn terraform_logs_in_to_both_servers_by_key_and_password() {
    sealed(|lab| {
        let host = lab.host("web");
        host.sshd().start();
        host.sshd().port(2210).openssh_10().start();
        let password = format!("{:?}", lab.password);
        let by_password = [("user", "\"ubuntu\""), ("private_key", "null"), ("password", &password), ("port", "22")];
        let main = [
            provisioned("key", &host.ipv6, &[]),
            provisioned("password", &host.ip, &by_password),
            provisioned("key10", &host.ip, &[("port", "2210")]),
            provisioned("password10", &host.ip, &[&by_password[..], &[("port", "2210")]].concat()),
        ];
        lab.project("site", &main.concat()).terraform(&["apply", "-auto-approve"]).run().success().says("4 added");
    });
}
