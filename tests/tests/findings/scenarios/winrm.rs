//! WinRM, against a local endpoint.

use applywatch_model::Code::{AuthMethodRefused, AuthRejected, TlsFailed, WrongProtocol};

use super::winrm_service::Service;
use super::{Group, Scenario, Table};

pub const GROUP: Group = Group { codes: &[TlsFailed], build };

const PASSWORD: &str = "Correct-Horse-7";

impl Scenario {
    fn winrm(&mut self, port: u16) -> &mut Self {
        self.keyless().text("type", "winrm").text("password", PASSWORD).port(port)
    }

    fn https(&mut self, port: u16) -> &mut Self {
        self.winrm(port).set("https", true)
    }
}

fn build(table: &mut Table) {
    let (lab, ip, public_ip) = (table.lab, table.host.ip.clone(), table.host.public_ip.clone());
    lab.sh(&format!(
        r#"new() {{ name=$1; shift; openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes \
            -subj /CN=$name -keyout $name.key -out $name.crt "$@"; }}
        new authority
        new own -addext subjectAltName=IP:{ip}
        new issued -addext subjectAltName=IP:{ip} -addext basicConstraints=CA:FALSE -CA authority.crt -CAkey authority.key"#
    ));
    let read = |name: &str| format!("file(\"{}.crt\")", lab.path(name).display());
    let basic = || Service::new(Some(PASSWORD));
    let services =
        [basic(), Service::new(None), basic().secured(&lab.path("own")), basic().secured(&lab.path("issued"))];
    let [plain, negotiate, own, issued] = services.map(|service| table.serve(move |stream| service.answer(stream)));

    table.near_miss("basic", AuthRejected).winrm(plain);
    table.fault("wrong_password", AuthRejected, "Administrator").winrm(plain).text("password", "not the password");
    table.fault("basic_off", AuthMethodRefused, "use_ntlm = true").winrm(negotiate).live_only();
    table.fault("winrm_to_sshd", WrongProtocol, "speaks SSH").winrm(22);
    table.fault("type_unset", WrongProtocol, "type = \"winrm\"").port(plain).set("use_ntlm", true).live_only();

    table.fault("self_signed", TlsFailed, "cacert").https(own);
    table.near_miss("insecure", TlsFailed).https(own).set("insecure", true);
    table.near_miss("self_signed_trusted", TlsFailed).https(own).set("cacert", read("own"));
    table.near_miss("authority_trusted", TlsFailed).https(issued).set("cacert", read("authority"));
    table.fault("other_authority", TlsFailed, "not signed").https(issued).set("cacert", read("own"));
    table
        .fault("other_name", TlsFailed, "not for the name")
        .https(issued)
        .set("cacert", read("authority"))
        .text("host", &public_ip);
    table.fault("tls_to_plain", TlsFailed, "does not speak TLS").https(plain);
}
