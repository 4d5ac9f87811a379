//! A tunnel through an HTTP or SOCKS5 proxy.

use std::net::Ipv6Addr;

use applywatch_model::{Arg, Endpoint, Fault, Hop, Lookup, Outcome, Stage};
use tokio::time::timeout;
use tokio_socks::Error;
use tokio_socks::tcp::Socks5Stream;

use crate::ladder::{Ladder, Rung, SILENCE, Wire, closed, failed, silent, stopped};
use crate::{dial, http};

/// Connects to the hop `beyond` the proxy.
pub async fn tunnel(ladder: &mut Ladder<'_>, beyond: Hop) -> Rung<Wire> {
    let get = |arg| ladder.connection.get(arg);
    let socks = match get(Arg::ProxyScheme) {
        Lookup::Unset | Lookup::Known("http" | "https") => false,
        Lookup::Known("socks5" | "socks5h") => true,
        Lookup::Known(other) => {
            return Err(failed(Hop::Proxy, Stage::Address, refused(false), format!("unknown scheme: {other}")));
        }
        Lookup::Unknown => return Err(stopped("proxy_scheme is not known")),
    };
    if !socks && get(Arg::ProxyHost).known().is_some_and(|host| host.parse::<Ipv6Addr>().is_ok()) {
        let message = "proxy_host is an IPv6 address, which Terraform dials only if it is written in brackets";
        return Err(failed(Hop::Proxy, Stage::Address, Fault::Other, message));
    }
    let credentials = [Arg::ProxyUserName, Arg::ProxyUserPassword].map(get);
    let withheld = if credentials.contains(&Lookup::Unknown) {
        Some("the proxy wants credentials, which are not known")
    } else {
        let untrusted = credentials[1] != Lookup::Unset && !ladder.trusts(None);
        untrusted.then_some("the proxy wants a password, and has no key to show that it is still the same machine")
    };
    let credentials = credentials.map(|value| value.known().filter(|_| withheld.is_none()).unwrap_or_default());

    let mut wire = dial::direct(ladder, Hop::Proxy).await?;
    dial::screen_remote(ladder, beyond).await?;
    let (host, port) = ladder.endpoint(beyond);
    let opened = if socks {
        timeout(SILENCE, open_socks(&mut wire, beyond, (host, port), credentials)).await.unwrap_or(Err(silent(beyond)))
    } else {
        open_http(&mut wire, beyond, &Endpoint::join(host, port), credentials).await
    };
    opened.map_err(|outcome| match (&outcome, withheld) {
        (Outcome::Failed { fault, .. }, Some(reason)) if *fault == refused(true) => stopped(reason),
        _ => outcome,
    })?;
    ladder.pass(Hop::Proxy, Stage::Login, if socks { "SOCKS5" } else { "HTTP CONNECT" });
    ladder.pass(beyond, Stage::Port, "through the proxy");
    Ok(wire)
}

fn refused(wants_credentials: bool) -> Fault {
    Fault::ProxyRefused { wants_credentials }
}

async fn open_http(wire: &mut Wire, beyond: Hop, authority: &str, [user, password]: [&str; 2]) -> Rung<()> {
    // Terraform sends the header even when both parts are empty.
    let basic = http::basic(user, password);
    let request = format!("CONNECT {authority} HTTP/1.1\r\nHost: {authority}\r\nProxy-Authorization: {basic}\r\n\r\n");
    match http::exchange(wire, Hop::Proxy, &request, SILENCE).await {
        Ok(head) if head.status == 200 => Ok(()),
        Ok(head) => {
            let (hop, stage, fault) = Fault::of_proxy_status(head.status, beyond);
            Err(failed(hop, stage, fault, format!("the proxy answered \"{}\"", head.line)))
        }
        // A proxy says nothing until its own dial ends.
        Err(Outcome::Failed { fault: Fault::Stalled { closed: false }, .. }) => Err(silent(beyond)),
        Err(outcome) => Err(outcome),
    }
}

async fn open_socks(wire: &mut Wire, beyond: Hop, target: (&str, u16), [user, password]: [&str; 2]) -> Rung<()> {
    let opened = if user.is_empty() {
        Socks5Stream::connect_with_socket(wire, target).await
    } else {
        Socks5Stream::connect_with_password_and_socket(wire, target, user, password).await
    };
    let Err(error) = opened else { return Ok(()) };
    let (hop, stage, fault) = match error {
        Error::ConnectionRefused => (beyond, Stage::Port, Fault::Refused),
        Error::TtlExpired => (beyond, Stage::Port, Fault::Silent),
        Error::HostUnreachable | Error::NetworkUnreachable | Error::GeneralSocksServerFailure => {
            (beyond, Stage::Port, Fault::Unreachable)
        }
        Error::NoAcceptableAuthMethods | Error::PasswordAuthFailure(_) | Error::AuthorizationRequired => {
            (Hop::Proxy, Stage::Login, refused(true))
        }
        Error::InvalidResponseVersion => (Hop::Proxy, Stage::Banner, Fault::WrongProtocol { speaks: None }),
        Error::Io(_) => return Err(closed(Hop::Proxy, Stage::Banner, "")),
        Error::InvalidAuthValues(_) | Error::InvalidTargetAddress(_) => return Err(stopped(error.to_string())),
        _ => (Hop::Proxy, Stage::Login, refused(false)),
    };
    Err(failed(hop, stage, fault, format!("the proxy answered: {error}")))
}
