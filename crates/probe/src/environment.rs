//! The parts of Terraform's environment that decide how it connects.

use std::collections::BTreeMap;
use std::path::PathBuf;

#[derive(Clone, Default)]
pub struct Environment {
    pub agent_socket: Option<PathBuf>,
    pub home: Option<PathBuf>,
    /// The tool's name and version, as in `("terraform", "1.15.5")`.
    pub tool: Option<(String, String)>,
    /// Someone else started Terraform, so its variables may differ from these.
    pub assumed: bool,
    /// `HTTP_PROXY`, `HTTPS_PROXY` and `NO_PROXY`, which only WinRM obeys.
    pub web_proxy: [String; 3],
}

impl Environment {
    pub fn from_vars(vars: &BTreeMap<String, String>) -> Self {
        let get = |name: &str| vars.get(name).filter(|value| !value.is_empty());
        let either_case = |name: &str| get(name).or_else(|| get(&name.to_lowercase())).cloned().unwrap_or_default();
        Self {
            agent_socket: get("SSH_AUTH_SOCK").map(PathBuf::from),
            home: get("HOME").or_else(|| get("USERPROFILE")).map(PathBuf::from),
            tool: None,
            assumed: false,
            web_proxy: ["HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY"].map(either_case),
        }
    }

    /// Whether the tool is older than this release of Terraform, or of OpenTofu, where its version is known.
    fn predates(&self, terraform: (u32, u32), tofu: (u32, u32)) -> Option<bool> {
        let (name, version) = self.tool.as_ref()?;
        let mut numbers = version.trim_start_matches('v').split('.').map(str::parse);
        let release: (u32, u32) = (numbers.next()?.ok()?, numbers.next()?.ok()?);
        Some(release < if name.to_lowercase().contains("tofu") { tofu } else { terraform })
    }

    /// Terraform before 1.16, and every OpenTofu, checks the bastion against `host_key`.
    pub(crate) fn ignores_bastion_host_key(&self) -> Option<bool> {
        self.predates((1, 16), (u32::MAX, 0))
    }

    pub(crate) fn lacks_ml_kem(&self) -> bool {
        self.predates((1, 13), (1, 11)) == Some(true)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_bastion_host_key_counts_from_terraform_1_16() {
        let ignores = |name: &str, version: &str| {
            Environment { tool: Some((name.into(), version.into())), ..Environment::default() }
                .ignores_bastion_host_key()
        };
        assert_eq!(ignores("terraform", "1.15.5"), Some(true));
        assert_eq!(ignores("terraform", "1.16.0-rc2"), Some(false));
        assert_eq!(ignores("OpenTofu", "1.16.0"), Some(true));
        assert_eq!(ignores("terraform", "dev"), None);
    }
}
