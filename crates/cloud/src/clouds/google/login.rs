//! Google Cloud: `ssh-keys` and OS Login, in the metadata of the project and of each instance.

use applywatch_config::Value;

use crate::machine::{Key, Login};
use crate::read::{Catalog, Items, Node, Place};

pub struct Logins {
    project_keys: Vec<Key>,
    project_os_login: Option<Place>,
}

impl Logins {
    pub fn new(catalog: &Catalog) -> Self {
        let (mut project_keys, mut project_os_login) = (Vec::new(), None);
        for node in catalog.nodes(&["google_compute_project_metadata", "google_compute_project_metadata_item"]) {
            let entry = |name| {
                if node.get("key").is(name) == Some(true) { node.get("value") } else { node.get("metadata").get(name) }
            };
            project_keys.extend(keys(&entry("ssh-keys"), &node.place()));
            project_os_login =
                project_os_login.or((entry("enable-oslogin").is("true") == Some(true)).then(|| node.place()));
        }
        Self { project_keys, project_os_login }
    }

    pub fn of(&self, instance: &Node) -> Login {
        let (metadata, place) = (instance.get("metadata"), instance.at("metadata"));
        let mut keys = keys(&metadata.get("ssh-keys"), &place);
        if metadata.get("block-project-ssh-keys").is("true") != Some(true) {
            keys.extend(self.project_keys.iter().cloned());
        }
        let switch = metadata.get("enable-oslogin");
        let service = if switch.is_unset() {
            self.project_os_login.clone()
        } else {
            (switch.is("true") == Some(true)).then_some(place)
        };
        let scripts = &["metadata_startup_script", "metadata.startup-script", "metadata.user-data"];
        Login { keys, scripts, service, ..Login::default() }
    }
}

/// The lines of `ssh-keys`, each `user:key`.
fn keys(entry: &Value, place: &Place) -> Vec<Key> {
    if entry.is_unknown() {
        return vec![Key { value: entry.clone(), user: None, place: place.clone() }];
    }
    let key = |(user, key): (&str, &str)| Key {
        value: Value::String(key.into()),
        user: Some(user.trim().into()),
        place: place.clone(),
    };
    entry.as_str().unwrap_or_default().lines().filter_map(|line| line.split_once(':')).map(key).collect()
}
