//! Google Cloud: instances, access configs, firewalls and routes with their tags, `ssh-keys` and OS Login.

use std::rc::Rc;

use applywatch_config::Value;
use foldhash::HashMap;

use super::Cloud;
use crate::doubt::Doubt;
use crate::filter::{Attachment, Filter, Flow, Group, Opening, Peer, Rule};
use crate::fix::{self, Fix};
use crate::machine::{Address, Key, Login, Machine, Scope, Site, Supply};
use crate::read::{Catalog, Directory, Field, Id, Items, Joined, Link, Node, Place};
use crate::{ports, range};

pub const CLOUD: Cloud = Cloud {
    machine_kinds: &["google_compute_instance"],
    bystanders: &[
        "google_compute_router",
        "google_compute_disk",
        "google_compute_attached_disk",
        "google_compute_global_address",
        "google_compute_instance_template",
        "google_compute_instance_group",
        "google_compute_target_pool",
        "google_dns_",
        "google_container_",
        "google_sql_",
        "google_storage_",
        "google_monitoring_",
        "google_project_",
        "google_service_account",
    ],
    machines,
};

/// The priority of a rule or route that sets none.
const USUAL_PRIORITY: i64 = 1000;
/// The priority of the rules that the `default` network comes with.
const DEFAULT_RULES_PRIORITY: i64 = 65534;

/// A network's firewall rules or routes, pooled by the tag or service account that they target.
struct Pools {
    untargeted: Rc<Group>,
    by_target: HashMap<String, Rc<Group>>,
    targets_accounts: bool,
}

struct Google<'a> {
    catalog: &'a Catalog<'a>,
    networks: Directory,
    subnets: Directory,
    reserved: Directory,
    firewalls: Joined<Node<'a>>,
    routes: Joined<Node<'a>>,
    /// The firewall and the routes of each network, once an instance has needed them.
    pools: HashMap<Id, [Pools; 2]>,
    project_keys: Vec<Key>,
    project_os_login: Option<Place>,
}

fn machines(catalog: &Catalog) -> Vec<Machine> {
    let directory = |kind| Directory::of(&catalog.nodes(&[kind]), &["name"]).by_last_segment();
    let networks = directory("google_compute_network");
    let (mut project_keys, mut project_os_login) = (Vec::new(), None);
    for node in catalog.nodes(&["google_compute_project_metadata", "google_compute_project_metadata_item"]) {
        let entry = |name| {
            if node.get("key").is(name) == Some(true) { node.get("value") } else { node.get("metadata").get(name) }
        };
        project_keys.extend(keys(&entry("ssh-keys"), &node.place()));
        project_os_login =
            project_os_login.or((entry("enable-oslogin").is("true") == Some(true)).then(|| node.place()));
    }
    let mut google = Google {
        catalog,
        subnets: directory("google_compute_subnetwork"),
        reserved: Directory::of(&catalog.nodes(&["google_compute_address"]), &["address"]),
        firewalls: networks.join(catalog, &["google_compute_firewall"], "network"),
        routes: networks.join(catalog, &["google_compute_route"], "network"),
        networks,
        pools: HashMap::default(),
        project_keys,
        project_os_login,
    };
    let machine = |instance: &Node| {
        let interfaces = instance.get("network_interface");
        let addresses =
            interfaces.items().iter().enumerate().flat_map(|(i, block)| google.addresses(instance, i, block)).collect();
        Machine { resource: instance.id.clone(), addresses, login: google.login(instance) }
    };
    catalog.nodes(CLOUD.machine_kinds).iter().map(machine).collect()
}

impl Google<'_> {
    fn site(&self, interface: &Value) -> Site {
        let subnet = self.subnets.link(&interface.get("subnetwork"));
        let node = subnet.ours().map(|id| self.catalog.node(id));
        let network = match (self.networks.link(&interface.get("network")), &node) {
            (_, Some(node)) => self.networks.link(&node.get("network")),
            (Link::Unset, None) => Link::Unknown("the instance's subnetwork is managed elsewhere".into()),
            (network, None) => network,
        };
        let range = node.and_then(|node| range::parse(&node.get("ip_cidr_range").text()?));
        Site { network, subnet, range, ..Site::default() }
    }

    fn addresses(&mut self, instance: &Node, index: usize, interface: &Value) -> Vec<Address> {
        let site = self.site(interface);
        let tags: Vec<_> = instance.with_mirror("tags").iter().map(label).collect();
        let accounts: Vec<_> =
            instance.all(&["service_account"]).iter().map(|account| label(&account.get("email"))).collect();
        let filters = self.filters(&site.network, &tags, &accounts);
        let path = |attribute| format!("network_interface[{index}].{attribute}");

        let mut public =
            Address::new(Scope::Public, &site, &filters).named(instance, &[&path("access_config[0].nat_ip")]);
        let access = interface.get("access_config");
        if let Some(reserved) =
            access.items().first().and_then(|access| self.reserved.link(&access.get("nat_ip")).ours().cloned())
        {
            public = public.named(&self.catalog.node(&reserved), &["address"]);
        }
        if access.is_unset() {
            let fix = Fix {
                advice: "Add this to the instance's network_interface.".into(),
                paste: "access_config {}".into(),
            };
            let summary = "The instance has no public address, since its interface has no access_config.".to_owned();
            public.supply = Supply::absent(summary, fix, instance.at("network_interface"));
        }
        let v6 = Address::new(Scope::Public, &site, &filters[..1])
            .named(instance, &[&path("ipv6_access_config[0].external_ipv6")]);
        let private = Address::new(Scope::Private, &site, &filters[..1]).named(instance, &[&path("network_ip")]);
        vec![public, v6.v6(true), private.labelled([tags, accounts].concat())]
    }

    /// The firewall and the routes that apply to an instance with these tags and service account.
    fn filters(&mut self, network: &Link, tags: &[Link], accounts: &[Link]) -> [Filter; 2] {
        let mut filters = [Filter::new(Flow::Inbound), Filter::new(Flow::Route)];
        let Some(key) = network.key() else {
            filters[0].doubts.extend(network.blind());
            return filters;
        };
        if !self.pools.contains_key(key) {
            self.pools.insert(key.clone(), [self.firewall(network, key), self.route_table(network, key)]);
        }
        for (filter, pools) in filters.iter_mut().zip(&self.pools[key]) {
            let targeted = tags.iter().chain(accounts).filter_map(|label| pools.by_target.get(&**label.key()?));
            let groups = std::iter::once(&pools.untargeted).chain(targeted);
            filter.attachments.extend(groups.map(|group| Attachment { group: group.clone(), by: None }));
            let decisive = tags
                .iter()
                .filter(|_| !pools.by_target.is_empty())
                .chain(accounts.iter().filter(|_| pools.targets_accounts));
            filter.doubts.extend(decisive.filter(|label| label.is_unknown()).filter_map(Link::blind));
        }
        filters
    }

    fn firewall(&self, network: &Link, key: &Id) -> Pools {
        let nodes = self.firewalls.of(key);
        let mut rules: Vec<_> = nodes
            .iter()
            .flat_map(|node| {
                let targets = node.all(&["target_tags", "target_service_accounts"]);
                firewall_rules(node).into_iter().map(move |rule| (rule, targets.clone()))
            })
            .collect();
        if network.ours().is_none() {
            let unseen = Rule::built_in(Place { resource: key.clone(), argument: None }, Peer::Unknown);
            rules.push((Rule { priority: DEFAULT_RULES_PRIORITY, ..unseen }, Vec::new()));
        }
        self.pools(network, "firewall", rules, self.firewalls.doubt.as_ref(), |opening, network| {
            let (priority, sources) = (opening.priority(0..=USUAL_PRIORITY, &[]), fix::list(&opening.range));
            let arguments = [
                ("name", "\"provisioner\""),
                ("network", network),
                ("priority", &priority),
                ("source_ranges", &sources),
            ];
            let allow = fix::block("allow", &[("protocol", "\"tcp\""), ("ports", &fix::list(&opening.port()))]);
            fix::nest(&fix::resource("google_compute_firewall", "provisioner", &arguments), &allow)
        })
    }

    fn route_table(&self, network: &Link, key: &Id) -> Pools {
        let route = |node: &Node| {
            let to_internet = (!node.get("next_hop_gateway").is_unset()).then_some(true);
            let route = Rule::route(node.place(), Peer::range(&node.get("dest_range")), to_internet, USUAL_PRIORITY);
            (route, node.all(&["tags"]))
        };
        let mut routes: Vec<_> = self.routes.of(key).iter().map(route).collect();
        let deleted =
            network.ours().and_then(|id| self.catalog.node(id).get("delete_default_routes_on_create").flag(false));
        if deleted != Some(true) {
            let default = Rule::built_in(Place { resource: key.clone(), argument: None }, Peer::Anyone);
            routes.push((default.outbound(Some(true)), Vec::new()));
        }
        self.pools(network, "route table", routes, self.routes.doubt.as_ref(), |opening, network| {
            let (range, hop) = (fix::quote(&opening.range), "\"default-internet-gateway\"");
            let arguments =
                [("name", "\"internet\""), ("network", network), ("dest_range", &range), ("next_hop_gateway", hop)];
            fix::resource("google_compute_route", "internet", &arguments)
        })
    }

    fn pools(
        &self,
        network: &Link,
        label: &str,
        rules: Vec<(Rule, Vec<Value>)>,
        stray: Option<&Doubt>,
        paste: fn(&Opening, &str) -> String,
    ) -> Pools {
        let (mut untargeted, mut by_target, mut elsewhere) = (Vec::new(), HashMap::<_, Vec<_>>::default(), Vec::new());
        for (rule, targets) in rules {
            let Some(targets) =
                targets.iter().map(Items::text).collect::<Option<Vec<_>>>().filter(|all| !all.is_empty())
            else {
                untargeted.push(rule.only_if(targets.is_empty()));
                continue;
            };
            elsewhere.push((rule.clone(), format!("is only for instances with {}", targets.join(" or "))));
            for target in targets {
                by_target.entry(target).or_default().push(rule.clone());
            }
        }
        let (key, elsewhere) = (network.key().cloned().unwrap_or_default(), Rc::<[_]>::from(elsewhere));
        let (name, reference, neighbour) = match network {
            Link::Ours(id) => (format!("{id}'s {label}"), fix::local(id, "name"), id.clone()),
            _ => (format!("The {key} network's {label}"), fix::quote(&key), "the other rules".into()),
        };
        let group = |rules| {
            let (beside, reference) = (neighbour.clone(), reference.clone());
            let remedy = move |opening: &Opening| Fix::beside(&beside, paste(opening, &reference));
            Group {
                elsewhere: elsewhere.clone(),
                ..Group::new(&name, Place { resource: key.clone(), argument: None }, rules, remedy)
            }
        };
        let older = match network {
            Link::Ours(id) => self.catalog.node(id).if_older("rules and routes"),
            _ => Some(Doubt::Caveat(format!("the {key} network is managed elsewhere"))),
        };
        Pools {
            targets_accounts: by_target.keys().any(|target| target.contains('@')),
            untargeted: Rc::new(group(untargeted).doubting(stray.cloned().into_iter().chain(older))),
            by_target: by_target.into_iter().map(|(target, rules)| (target, Rc::new(group(rules)))).collect(),
        }
    }

    fn login(&self, instance: &Node) -> Login {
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

fn label(tag: &Value) -> Link {
    let unknown = || Link::Unknown("a tag or the service account of the instance is not known yet".into());
    tag.text().map_or_else(unknown, |tag| Link::Ours(tag.into()))
}

fn firewall_rules(node: &Node) -> Vec<Rule> {
    let disabled = node.get("disabled").flag(false);
    let mut peers = Peer::ranges(node, &["source_ranges"]);
    peers.extend(node.all(&["source_tags", "source_service_accounts"]).iter().map(|tag| Peer::Member(label(tag))));
    if peers.is_empty() {
        peers.push(Peer::Anyone);
    }
    let priority = node.get("priority");
    let priority = if priority.is_unset() { Some(USUAL_PRIORITY) } else { priority.as_int() };
    let rule = |allow, block: &Value| {
        Rule::new(node.place(), peers.clone())
            .ports(ports::listed(&block.get("protocol"), &block.all(&["ports"])))
            .outbound(node.get("direction").is("egress"))
            .ranked(Some(allow), priority)
            .only_if(disabled.is_some() && node.get("destination_ranges").is_unset())
    };
    let rules =
        |argument| node.all(&[argument]).iter().map(|block| rule(argument == "allow", block)).collect::<Vec<_>>();
    if disabled == Some(true) { Vec::new() } else { [rules("allow"), rules("deny")].concat() }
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
