//! Collects the values that the redactor must hide.

use std::collections::BTreeSet;
use std::sync::Arc;

use applywatch_model::is_secret_name;

use super::{Evaluator, Instance};
use crate::address::Key;
use crate::load::{Declared, Module, Role};

use crate::term::{Data, Term};

/// Whether it is worth evaluating for its secrets. The root's variables are constants, so all of them are.
fn may_hold_secret(module: &Module, declared: &Declared) -> bool {
    let own = ["value", "default", "type"].into_iter().filter_map(|name| declared.block.body.expr(name));
    let passed = match (declared.role, &module.caller) {
        (Role::Variable, None) => return true,
        (Role::Variable, Some((_, call))) => call.block.body.expr(declared.label()),
        (Role::Local | Role::Output, _) => None,
        _ => return false,
    };
    declared.is_sensitive()
        || is_secret_name(declared.label())
        || own.chain(passed).any(|expr| expr.any_secret(|_| true))
}

/// A name makes strings secret, but not numbers: `token = 3600` is a lifetime.
fn collect(term: &Term, mut sensitive: bool, named: bool, out: &mut BTreeSet<String>) {
    sensitive |= term.sensitive;
    match &term.data {
        Data::Text(text) if (sensitive || named) && !text.is_empty() => _ = out.insert(text.to_string()),
        Data::Number(number) if sensitive => _ = out.insert(number.to_string()),
        Data::Seq(seq) => seq.items.iter().for_each(|item| collect(item, sensitive, named, out)),
        Data::Map(map) => {
            map.entries.iter().for_each(|(key, it)| collect(it, sensitive, named || is_secret_name(key), out));
        }
        _ => {}
    }
}

impl Evaluator {
    /// What is known of every sensitive, ephemeral or secret-named variable, local and output, in any module, and
    /// of every connection's credentials and sensitive values. It evaluates all connections, so it is not cheap.
    pub fn secrets(&self) -> Vec<String> {
        let mut found = BTreeSet::new();
        for (index, module) in self.config.modules.iter().enumerate() {
            let values: Vec<_> = module.declarations.all().filter(|it| may_hold_secret(module, it)).collect();
            let provisioned =
                module.declarations.all().filter(|it| it.block.body.blocks("provisioner").next().is_some());
            let provisioned: Vec<_> = provisioned.collect();
            if values.is_empty() && provisioned.is_empty() {
                continue;
            }
            // What has no instances now may have some to destroy.
            let places = self.places(index).ok().filter(|places| !places.is_empty());
            let places = places.unwrap_or_else(|| vec![self.any_place(index)]);
            for (place, declared) in places.iter().flat_map(|place| values.iter().map(move |it| (place, it))) {
                collect(&self.named_value(place, declared), false, is_secret_name(declared.label()), &mut found);
            }
            for declared in provisioned {
                let instances = self.instances_in(&places, declared).ok().filter(|instances| !instances.is_empty());
                for instance in
                    instances.unwrap_or_else(|| vec![Arc::new(Instance::new(&places[0], declared, Key::None))])
                {
                    let provisioners =
                        [false, true].map(|destroying| self.provisioners_of((*instance).clone(), destroying));
                    found.extend(provisioners.into_iter().flatten().flat_map(|provisioner| provisioner.secrets));
                }
            }
        }
        found.into_iter().collect()
    }
}
