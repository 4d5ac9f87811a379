//! The `ssh` command that takes the same way to a host as Terraform does.

use applywatch_model::{Arg, Endpoint, Protocol, Target};

use crate::safe::is_unsafe;

/// A command for a POSIX shell. None for WinRM, an unknown host, or a name that `ssh` could take for an option
/// or pass to a shell of its own, as it does with a jump host or a proxy.
pub fn ssh_command(target: &Target) -> Option<String> {
    let endpoint = target.endpoint().filter(|_| target.protocol == Protocol::Ssh)?;
    let mut hops = [&endpoint].into_iter().chain(&target.bastion).chain(&target.proxy);
    if !hops.all(|hop| is_inert(Endpoint::bare(&hop.host))) {
        return None;
    }
    let mut words = vec!["ssh".to_owned()];
    match (&target.proxy, &target.bastion) {
        (None, None) => {}
        (None, Some(bastion)) => {
            let jump = format!("{}{bastion}", user(bastion, is_inert)?);
            words.extend(["-J".to_owned(), jump]);
        }
        (Some(proxy), None) => words.extend(["-o".to_owned(), through_proxy(target, proxy)]),
        (Some(proxy), Some(bastion)) => {
            // The outer ssh turns `%%` into the `%` that the inner one expands.
            let (proxy, port) = (through_proxy(target, proxy).replace('%', "%%"), bastion.port.to_string());
            let inner =
                shell_words::join(["ssh", "-o", &proxy, "-W", "[%h]:%p", "-p", &port, &login(bastion, is_inert)?]);
            words.extend(["-o".to_owned(), format!("ProxyCommand={inner}")]);
        }
    }
    if endpoint.port != 22 {
        words.extend(["-p".to_owned(), endpoint.port.to_string()]);
    }
    words.push(login(&endpoint, |user| !user.starts_with('-') && !user.contains(is_unsafe))?);
    Some(shell_words::join(words))
}

/// Whether a name means nothing to a shell or to an option parser.
fn is_inert(name: &str) -> bool {
    !name.is_empty() && !name.starts_with('-') && name.chars().all(|c| c.is_ascii_alphanumeric() || ".-_:%".contains(c))
}

/// `user@`, or nothing when the user is not known.
fn user(endpoint: &Endpoint, allowed: fn(&str) -> bool) -> Option<String> {
    match endpoint.user.as_deref().filter(|user| !user.is_empty()) {
        Some(user) => allowed(user).then(|| format!("{user}@")),
        None => Some(String::new()),
    }
}

fn login(endpoint: &Endpoint, allowed: fn(&str) -> bool) -> Option<String> {
    Some(user(endpoint, allowed)? + Endpoint::bare(&endpoint.host))
}

fn through_proxy(target: &Target, proxy: &Endpoint) -> String {
    let scheme = target.values.iter().find(|value| value.arg == Arg::ProxyScheme).and_then(|it| it.value.as_deref());
    let protocol = if scheme.is_some_and(|scheme| scheme.starts_with("socks")) { "5" } else { "connect" };
    format!("ProxyCommand=nc -X {protocol} -x {} %h %p", shell_words::quote(&proxy.to_string()))
}
