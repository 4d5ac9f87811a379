//! Faults of the SSH login.

use applywatch_model::Code::{AuthMethodRefused, AuthRejected, WrongUser};
use applywatch_tests::Key;

use super::{Group, Table, certify};

pub const GROUP: Group = Group { codes: &[AuthRejected, AuthMethodRefused, WrongUser], build };

/// What cloud-init puts before root's key.
const FORCED: &str =
    r#"command="echo 'Please login as the user \"ubuntu\" rather than the user \"root\".';echo;sleep 1;exit 142""#;

fn build(table: &mut Table) {
    let (key, password) = (table.lab.key.clone(), table.lab.password.clone());
    let other = Key::generate("other", &["-t", "ed25519"]);
    table.fault("other_key", AuthRejected, &other.fingerprint()).set("private_key", other.hcl());
    table.fault("other_user", AuthRejected, "user ec2-user").text("user", "ec2-user");
    table.fault("wrong_password", AuthRejected, "refuses").keyless().text("password", "not the password");
    table.near_miss("password_after_key", AuthRejected).set("private_key", other.hcl()).text("password", &password);
    let penalising = table.custom_sshd(|sshd| sshd.openssh_10().option("PerSourcePenalties authfail:20 min:10"));
    table
        .fault("penalised", AuthRejected, "closes connections")
        .port(penalising)
        .set("private_key", other.hcl())
        .live_only();

    let authority = Key::generate("authority", &["-t", "ed25519"]);
    let holder = Key::generate("holder", &["-t", "rsa", "-b", "2048"]);
    let certificate = format!("file({:?})", certify(table.lab, &authority, &holder, "-n deploy"));
    let trusting = table.sshd(&[&format!("TrustedUserCAKeys {}.pub", authority.path.display())]);
    let certified = |scenario: &mut super::Scenario, user| {
        scenario.port(trusting).set("private_key", holder.hcl()).set("certificate", &certificate).text("user", user);
    };
    certified(table.near_miss("certificate", AuthRejected), "deploy");
    certified(table.fault("other_principal", AuthRejected, "user admin"), "admin");

    let key_only = table.sshd(&["PasswordAuthentication no", "KbdInteractiveAuthentication no"]);
    let password_only = table.sshd(&["PubkeyAuthentication no"]);
    let questions_only = table.sshd(&["PasswordAuthentication no", "UsePAM yes"]);
    let both = table.sshd(&["AuthenticationMethods publickey,password"]);
    table
        .fault("password_not_allowed", AuthMethodRefused, "by password")
        .port(key_only)
        .keyless()
        .text("password", &password);
    table.fault("key_not_allowed", AuthMethodRefused, "by key").port(password_only);
    table
        .near_miss("keyboard_interactive", AuthMethodRefused)
        .port(questions_only)
        .keyless()
        .text("password", &password);
    table.near_miss("two_factors", AuthMethodRefused).port(both).text("password", &password);
    table.fault("one_factor", AuthMethodRefused, "does not allow").port(both);

    let image = table.custom_sshd(|sshd| sshd.authorized(&format!("{FORCED} {}", key.public())));
    table.fault("root_on_an_image", WrongUser, "user = \"ubuntu\"").port(image);
    table.near_miss("ubuntu", WrongUser).text("user", "ubuntu");
}
