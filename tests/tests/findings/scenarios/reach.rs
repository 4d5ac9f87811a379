//! Faults on the way to an open port.

use applywatch_model::Code::{
    DnsFailed, HostUnreachable, OtherAddressAnswers, PortRefused, PortSilent, SshConfigIgnored,
};
use applywatch_model::Hop::Target;
use applywatch_tests::Port;

use super::{Group, Table};

pub const GROUP: Group = Group {
    codes: &[DnsFailed, PortSilent, PortRefused, HostUnreachable, OtherAddressAnswers, SshConfigIgnored],
    build,
};

fn build(table: &mut Table) {
    let host = table.host.clone();
    table.lab.dns(&[("web.lab", &host.ip), ("both.lab", &format!("{},2001:db8::99", host.ip))]);
    table.fault("no_such_name", DnsFailed, "does not resolve").text("host", "wbe.lab").at(Target);
    table.near_miss("name", DnsFailed).text("host", "web.lab");
    table.near_miss("dead_ipv6_and_live_ipv4", HostUnreachable).text("host", "both.lab");

    let (dropped, closed, open) = (table.port(), table.port(), table.sshd(&[]));
    host.set_port(dropped, Port::Drop);
    table.fault("dropped", PortSilent, &format!("port {dropped}")).port(dropped).at(Target);
    table
        .fault("dropped_file", PortSilent, "firewall")
        .port(dropped)
        .provision("file", "content = \"x\"\ndestination = \"/tmp/x\"");
    table.near_miss("beside_a_dropped_port", PortSilent).port(open);
    table.fault("closed", PortRefused, &format!("port {closed}")).port(closed).at(Target);
    table.near_miss("beside_a_closed_port", PortRefused).port(open);

    table.lab.unroute("198.18.0.200");
    table.fault("no_route", HostUnreachable, "from this machine").text("host", "198.18.0.200").at(Target);
    table.fault("no_ipv6", HostUnreachable, "IPv6").text("host", "2001:db8:1::5");

    let one_sided = table.sshd(&[]);
    host.filter("public", &format!("ip daddr {} tcp dport {one_sided} drop", host.public_ip));
    let addresses = format!("input = {{ public_ip = {:?}, private_ip = {:?} }}", host.public_ip, host.ip);
    let wrong = table.fault("wrong_address", OtherAddressAnswers, "private_ip").port(one_sided).live_only();
    wrong.set("host", "self.input.public_ip").text("timeout", "20s").attributes.clone_from(&addresses);
    table
        .near_miss("right_address", OtherAddressAnswers)
        .port(one_sided)
        .set("host", "self.input.private_ip")
        .attributes = addresses;

    let config = format!("Host alias\n  HostName {}\nHost web.lab\n  ProxyJump ops@gate.lab\n", host.ip);
    table.lab.sh(&format!("mkdir home/.ssh; echo '{config}' > home/.ssh/config"));
    table.fault("alias", SshConfigIgnored, &format!("host = {:?}", host.ip)).text("host", "alias").likely().live_only();
    table
        .fault("jump", SshConfigIgnored, "bastion_host = \"gate.lab\"")
        .text("host", "web.lab")
        .port(dropped)
        .likely()
        .live_only();
    table.near_miss("jump_not_needed", SshConfigIgnored).text("host", "web.lab").port(open);
}
