//! Holding an apply at a known point for as long as a scenario needs, in place of a `sleep`.

use crate::Project;

/// A `local-exec` provisioner block that waits until [`Project::open_gate`]. The name may hold `${…}`.
pub fn gate(name: &str) -> String {
    format!(
        r#"provisioner "local-exec" {{
    command = "touch {name}.reached; until [ -e {name}.open ]; do sleep 0.1; done"
  }}"#
    )
}

/// `terraform_data.NAME`, with only a [`gate`] of the same name.
pub fn gated(name: &str) -> String {
    format!("resource \"terraform_data\" \"{name}\" {{\n  {}\n}}\n", gate(name))
}

impl Project {
    /// Waits until Terraform is held at the [`gate`].
    #[track_caller]
    pub fn await_gate(&self, name: &str) {
        self.await_file(&format!("{name}.reached"));
    }

    pub fn open_gate(&self, name: &str) {
        self.write(&format!("{name}.open"), "");
    }
}
