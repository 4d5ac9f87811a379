//! Whether Terraform would accept the key that a host presents.

use applywatch_model::time::SECOND;
use applywatch_model::{Arg, Fault, Hop, Lookup, Stage};
use russh::keys::ssh_key::public::KeyData;
use russh::keys::{Certificate, HashAlg, PublicKey, PublicKeyOrCertificate};

use super::algorithms::is_served_by;
use super::session::Session;
use crate::ladder::{Ladder, Rung, failed, stopped};
use crate::{key, now};

/// The key that a host proved it holds.
#[derive(Clone)]
pub struct Presented {
    data: KeyData,
    certificate: Option<Certificate>,
}

impl From<&PublicKeyOrCertificate> for Presented {
    fn from(shown: &PublicKeyOrCertificate) -> Self {
        match shown {
            PublicKeyOrCertificate::PublicKey { key, .. } => Self { data: key.key_data().clone(), certificate: None },
            PublicKeyOrCertificate::Certificate(certificate) => {
                Self { data: certificate.public_key().clone(), certificate: Some(certificate.clone()) }
            }
        }
    }
}

/// The key that Terraform checks this hop against.
pub fn pinned(ladder: &Ladder, hop: Hop) -> Rung<Option<PublicKey>> {
    let get = |arg| ladder.connection.get(arg);
    let arg = match (hop, ladder.environment.ignores_bastion_host_key()) {
        (Hop::Bastion, Some(false)) => Arg::BastionHostKey,
        (Hop::Bastion, None) if get(Arg::HostKey) != get(Arg::BastionHostKey) => {
            return Err(stopped("which key the bastion must have depends on Terraform's version, which is not known"));
        }
        _ => Arg::HostKey,
    };
    match get(arg) {
        Lookup::Unset => Ok(None),
        Lookup::Unknown => Err(stopped(format!("{arg} is not known, so login was not tried"))),
        Lookup::Known(line) if line.trim().contains('\n') => Err(stopped(format!("{arg} has more than one line"))),
        Lookup::Known(line) => key::read_public(line)
            .map(Some)
            .ok_or_else(|| failed(hop, Stage::HostKey, Fault::Other, format!("{arg} is not a public key"))),
    }
}

/// Passes the host key's rung, and says whether a password may go to this host.
pub fn verify(ladder: &mut Ladder, session: &Session) -> Rung<bool> {
    let hop = session.hop;
    let presented = &session.key.data;
    let fingerprint = key::fingerprint(presented);
    let pinned = pinned(ladder, hop)?;
    if let Some(pinned) = &pinned {
        let has_pinned = pinned.key_data() == presented;
        let objection = match &session.key.certificate {
            Some(certificate) => objection(certificate, pinned, ladder.endpoint(hop).0),
            None if !has_pinned => Some(format!("the host has {fingerprint}")),
            None => (!is_served_by(&session.negotiated, &pinned.algorithm()))
                .then(|| format!("Terraform is shown the host's {} key", session.negotiated)),
        };
        if let Some(objection) = objection {
            let fault = Fault::HostKeyMismatch { negotiated: Some(session.negotiated.clone()), has_pinned };
            let (kind, wanted) = (pinned.algorithm(), key::fingerprint(pinned.key_data()));
            return Err(failed(hop, Stage::HostKey, fault, format!("{kind} {wanted} is pinned, but {objection}")));
        }
    }
    let trusted = pinned.is_some() || ladder.trusts(Some(&fingerprint));
    ladder.pass(hop, Stage::HostKey, fingerprint);
    Ok(trusted)
}

/// Why a certificate does not vouch for `host`.
fn objection(certificate: &Certificate, authority: &PublicKey, host: &str) -> Option<String> {
    let seconds = u64::try_from(now() / SECOND).unwrap_or_default();
    let principals = certificate.valid_principals();
    let problem = if certificate.signature_key() != authority.key_data() {
        format!("was signed by {}", key::fingerprint(certificate.signature_key()))
    } else if !certificate.cert_type().is_host() || !certificate.critical_options().is_empty() {
        "is not a plain host certificate".to_owned()
    } else if !principals.is_empty() && !principals.iter().any(|principal| principal == host) {
        format!("is for {}, not {host}", crate::ladder::quote(principals.join(", ").as_bytes()))
    } else if certificate.validate_at(seconds, [&authority.fingerprint(HashAlg::Sha256)]).is_err() {
        "has expired, is not valid yet or has a bad signature".to_owned()
    } else {
        return None;
    };
    Some(format!("the host presents a certificate that {problem}"))
}
