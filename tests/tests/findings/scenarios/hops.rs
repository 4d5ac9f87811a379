//! Bastions and proxies.

use applywatch_model::Code::{
    AuthRejected, DnsFailed, ForwardingRefused, HostKeyMismatch, HostUnreachable, PortRefused, PortSilent, ProxyRefused,
};
use applywatch_model::Hop::{Bastion, Proxy, Target};
use applywatch_tests::{Host, Key, Launch, Port};

use super::{Group, Scenario, Table};

pub const GROUP: Group = Group { codes: &[ForwardingRefused, ProxyRefused], build };

const PROXY_PASSWORD: &str = "letmethrough";

impl Scenario {
    fn bastion(&mut self, gate: &Host, port: u16) -> &mut Self {
        self.text("bastion_host", &gate.ip).set("bastion_port", port)
    }

    fn proxy(&mut self, gate: &Host, scheme: &str, port: u16) -> &mut Self {
        self.text("proxy_host", &gate.ip).text("proxy_scheme", scheme).set("proxy_port", port)
    }

    fn proxy_login(&mut self, password: &str) -> &mut Self {
        self.text("proxy_user_name", "ops").text("proxy_user_password", password)
    }
}

fn build(table: &mut Table) {
    let gate = table.lab.host("gate");
    gate.sshd().start();
    table.lab.dns(&[]);
    bastions(table, &gate);
    proxies(table, &gate);
}

fn bastions(table: &mut Table, gate: &Host) {
    gate.sshd().port(23).option("AllowTcpForwarding no").start();
    gate.sshd().port(24).option(&format!("PermitOpen {}:22", table.host.ip)).start();
    let (open, closed, dropped) = (table.sshd(&[]), table.port(), table.port());
    table.host.set_port(dropped, Port::Drop);
    table.fault("no_forwarding", ForwardingRefused, "AllowTcpForwarding").bastion(gate, 23).at(Bastion);
    table.near_miss("narrow_forwarding", ForwardingRefused).bastion(gate, 24);
    table
        .fault("inherited_port", PortRefused, "bastion_port = 22")
        .text("bastion_host", &gate.ip)
        .port(open)
        .at(Bastion);
    table.fault("closed_behind", PortRefused, "The host refuses").bastion(gate, 22).port(closed).at(Target);
    table.fault("dropped_behind", PortSilent, "from the bastion").bastion(gate, 22).port(dropped).at(Target);
    table.fault("unknown_behind", DnsFailed, "resolve").bastion(gate, 22).text("host", "inner.lab").at(Target);

    let other = Key::generate("other", &["-t", "ed25519"]);
    table
        .fault("bastion_key", AuthRejected, &other.fingerprint())
        .bastion(gate, 22)
        .set("bastion_private_key", other.hcl())
        .at(Bastion);
    let (inner, outer) = (table.host.host_key().public(), gate.host_key().public());
    let both_pinned = table.fault("both_pinned", HostKeyMismatch, "1.16").bastion(gate, 22).at(Bastion);
    both_pinned.text("host_key", &inner).text("bastion_host_key", &outer);
    table.near_miss("bastion_pin_ignored", HostKeyMismatch).bastion(gate, 22).text("bastion_host_key", &inner);
}

fn proxies(table: &mut Table, gate: &Host) {
    let (open, guarded, web_only, socks, dead) = (3128, 3129, 3130, 1080, 3131);
    let login = format!("BasicAuth ops {PROXY_PASSWORD}");
    for (port, line) in [(open, ""), (guarded, login.as_str()), (web_only, "ConnectPort 443")] {
        let file =
            table.project.write(&format!("tinyproxy.{port}"), format!("Port {port}\nListen {}\n{line}\n", gate.ip));
        gate.command("tinyproxy").args(["-d", "-c"]).arg(file).start();
        gate.await_listener(port);
    }
    gate.command("microsocks").args(["-p", &socks.to_string(), "-u", "ops", "-P", PROXY_PASSWORD]).start();
    gate.await_listener(socks);

    table.near_miss("http", ProxyRefused).proxy(gate, "http", open);
    table.near_miss("http_login", ProxyRefused).proxy(gate, "http", guarded).proxy_login(PROXY_PASSWORD);
    table.near_miss("socks_login", ProxyRefused).proxy(gate, "socks5", socks).proxy_login(PROXY_PASSWORD);
    table.near_miss("proxy_then_bastion", ProxyRefused).proxy(gate, "http", open).bastion(gate, 22);
    table.fault("http_anonymous", ProxyRefused, "wants credentials").proxy(gate, "http", guarded).at(Proxy);
    table.fault("http_web_only", ProxyRefused, "443").proxy(gate, "http", web_only).at(Proxy);
    table
        .fault("socks_wrong", ProxyRefused, "rejects the credentials")
        .proxy(gate, "socks5", socks)
        .proxy_login("not that one")
        .at(Proxy);
    table.fault("proxy_down", PortRefused, "The proxy").proxy(gate, "http", dead).at(Proxy);
    let closed = table.port();
    table
        .fault("closed_past_http", HostUnreachable, "from the proxy")
        .proxy(gate, "http", open)
        .port(closed)
        .at(Target);
    let past_socks = table.fault("closed_past_socks", PortRefused, "The host refuses").port(closed).at(Target);
    past_socks.proxy(gate, "socks5", socks).proxy_login(PROXY_PASSWORD);
}
