//! SSH keys, made at test time.

use std::fs;
use std::path::PathBuf;

use crate::{Launch, lab};

/// A key pair on disk, for a user or a host.
#[derive(Clone, Debug)]
pub struct Key {
    /// The private half. The public half is beside it, with `.pub` added.
    pub path: PathBuf,
}

impl Key {
    /// Makes a key, inside a lab, with `ssh-keygen` arguments such as `-t rsa -m PEM` or `-t ed25519 -N phrase`.
    pub fn generate(name: &str, arguments: &[&str]) -> Self {
        let path = path(name);
        lab::command("ssh-keygen").args(["-q", "-N", "", "-C", name, "-f"]).arg(&path).args(arguments).run().success();
        Self { path }
    }

    pub fn private(&self) -> String {
        fs::read_to_string(&self.path).expect("read a private key")
    }

    /// One `authorized_keys` line, without its line break.
    pub fn public(&self) -> String {
        fs::read_to_string(self.path.with_added_extension("pub")).expect("read a public key").trim().to_owned()
    }

    /// `SHA256:…`, as OpenSSH prints it.
    pub fn fingerprint(&self) -> String {
        let listing = lab::command("ssh-keygen").arg("-lf").arg(&self.path).run().success().stdout;
        listing.split(' ').nth(1).expect("a fingerprint").to_owned()
    }

    /// The expression that reads the private key: `file("…")`.
    pub fn hcl(&self) -> String {
        format!("file(\"{}\")", self.path.display())
    }
}

pub(crate) fn path(name: &str) -> PathBuf {
    lab::path("keys").join(name)
}
