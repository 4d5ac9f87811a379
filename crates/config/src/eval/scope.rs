//! Where an expression is evaluated, and so what its names mean.

use std::sync::Arc;

use super::memory::Site;
use crate::address::Key;
use crate::load::Declared;
use crate::term::Term;
use crate::value::Reference;

/// One instance of a module.
#[derive(Clone)]
pub struct Place {
    pub module: usize,
    /// The instance of the `module` block that made it.
    pub call: Option<Arc<Instance>>,
}

impl Place {
    pub const ROOT: Self = Self { module: 0, call: None };

    /// The address of something that is declared here.
    pub fn qualify(&self, name: &str) -> String {
        self.call.as_ref().map_or_else(|| name.to_owned(), |call| format!("{}.{name}", call.address))
    }
}

/// One instance of a resource, a data source or a module call. Making one evaluates nothing.
#[derive(Clone)]
pub struct Instance {
    pub place: Place,
    pub declared: Arc<Declared>,
    pub key: Key,
    pub address: Arc<str>,
    /// It is the `self` of a destroy-time provisioner: the old object.
    pub destroying: bool,
}

impl Instance {
    pub fn new(place: &Place, declared: &Arc<Declared>, key: Key) -> Self {
        let address = format!("{}{key}", place.qualify(&declared.name)).into();
        Self { place: place.clone(), declared: declared.clone(), key, address, destroying: false }
    }

    pub fn reference(&self, name: &str) -> Reference {
        Reference { address: self.address.clone(), path: name.to_owned() }
    }

    /// Where an argument is written.
    pub fn site(&self, name: &str) -> Site {
        let block = &self.declared.block;
        let nested = || Site::of(block.body.blocks.iter().find(|nested| nested.argument() == name).unwrap_or(block));
        block.body.attribute(name).map_or_else(nested, Site::of)
    }
}

#[derive(Clone, Copy)]
pub struct Scope<'a> {
    pub place: &'a Place,
    /// What `count`, `each` and `self` refer to.
    pub instance: Option<&'a Arc<Instance>>,
    /// Only bound names exist, as in a template file or a tfvars file.
    pub closed: bool,
    /// Each name that varies has a level: the instance first, then one for each loop further in.
    pub level: usize,
    bound: Option<(&'a [(&'a str, &'a Term)], &'a Scope<'a>)>,
}

impl<'a> Scope<'a> {
    pub const INSTANCE_LEVEL: usize = 1;

    pub fn module(place: &'a Place) -> Self {
        Self { place, instance: None, closed: false, level: 0, bound: None }
    }

    pub fn instance(instance: &'a Arc<Instance>) -> Self {
        Self { instance: Some(instance), level: Self::INSTANCE_LEVEL, ..Self::module(&instance.place) }
    }

    /// A scope in the same module that has no names.
    pub fn emptied(&self) -> Self {
        Self { closed: true, level: self.level, ..Self::module(self.place) }
    }

    pub fn with(&'a self, names: &'a [(&'a str, &'a Term)]) -> Self {
        Self { level: self.level + 1, bound: Some((names, self)), ..*self }
    }

    /// A bound name's value and level.
    pub fn find(&self, name: &str) -> Option<(&'a Term, usize)> {
        let (names, outer) = self.bound?;
        let own = names.iter().find(|(bound, _)| *bound == name);
        own.map(|&(_, value)| (value, self.level)).or_else(|| outer.find(name))
    }
}
