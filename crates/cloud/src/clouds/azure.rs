//! Azure: virtual machines, interfaces, public IPs, security groups and route tables with their associations.

use std::rc::Rc;

use applywatch_config::Value;

use super::Cloud;
use crate::doubt::Doubt;
use crate::filter::{Attachment, Filter, Flow, Group, Groups, Opening, Peer, Rule};
use crate::fix::{self, Fix};
use crate::machine::{Account, Address, Key, Login, Machine, Scope, Site, Supply};
use crate::read::{Catalog, Directory, Field, Items, Joined, Link, Node, Place};
use crate::{ports, range};

pub const CLOUD: Cloud = Cloud {
    machine_kinds: &["azurerm_linux_virtual_machine", "azurerm_windows_virtual_machine", "azurerm_virtual_machine"],
    bystanders: &[
        "azurerm_resource_group",
        "azurerm_managed_disk",
        "azurerm_virtual_machine_data_disk_",
        "azurerm_role_",
        "azurerm_dns_",
        "azurerm_private_dns_",
        "azurerm_private_endpoint",
        "azurerm_storage_",
        "azurerm_key_vault",
        "azurerm_monitor_",
        "azurerm_network_watcher",
        "azurerm_nat_gateway",
        "azurerm_subnet_nat_gateway_",
        "azurerm_dev_test_",
    ],
    machines,
};

/// Publishers whose images have no user but the one that the machine asks for.
const PLAIN_PUBLISHERS: [&str; 5] = ["Canonical", "Debian", "RedHat", "SUSE", "MicrosoftWindowsServer"];

/// Security groups or route tables, and the resources that associate them.
struct Associated<'a> {
    directory: Directory,
    groups: Groups,
    /// The argument by which an association names one.
    argument: &'static str,
    by_subnet: Joined<Node<'a>>,
}

struct Azure<'a> {
    catalog: &'a Catalog<'a>,
    networks: Directory,
    subnets: Directory,
    interfaces: Directory,
    public_ips: Directory,
    /// The data sources by which people read an address that is only given out once the machine runs.
    rereads: Joined<Node<'a>>,
    security: Associated<'a>,
    by_interface: Joined<Node<'a>>,
    routing: Associated<'a>,
}

fn machines(catalog: &Catalog) -> Vec<Machine> {
    let directory = |kind| Directory::of(&catalog.nodes(&[kind]), &["id", "name"]);
    let (subnets, interfaces) = (directory("azurerm_subnet"), directory("azurerm_network_interface"));
    let public_ips = directory("azurerm_public_ip");
    let associated = |kind, (rule_kind, owner), association, argument, group: fn(&Node, &[Node]) -> Group| {
        let directory = directory(kind);
        let rules = directory.join(catalog, &[rule_kind], owner);
        let group =
            |node: &Node| (node.id.clone(), Rc::new(group(node, rules.of(&node.id)).doubting(rules.doubt.clone())));
        let groups = catalog.nodes(&[kind]).iter().map(group).collect();
        Associated { directory, groups, argument, by_subnet: subnets.join(catalog, &[association], "subnet_id") }
    };
    let security = associated(
        "azurerm_network_security_group",
        ("azurerm_network_security_rule", "network_security_group_name"),
        "azurerm_subnet_network_security_group_association",
        "network_security_group_id",
        security_group,
    );
    let routes = ("azurerm_route", "route_table_name");
    let routing = associated(
        "azurerm_route_table",
        routes,
        "azurerm_subnet_route_table_association",
        "route_table_id",
        route_table,
    );
    let azure = Azure {
        catalog,
        networks: directory("azurerm_virtual_network"),
        rereads: public_ips.join(catalog, &["data.azurerm_public_ip"], "name"),
        by_interface: interfaces.join(
            catalog,
            &["azurerm_network_interface_security_group_association"],
            "network_interface_id",
        ),
        subnets,
        interfaces,
        public_ips,
        security,
        routing,
    };
    let machine = |vm: &Node| {
        let interfaces = azure.interfaces.links(vm.get("network_interface_ids").items());
        let addresses =
            interfaces.iter().enumerate().flat_map(|(i, link)| azure.addresses(link, Some(vm).filter(|_| i == 0)));
        Machine { resource: vm.id.clone(), addresses: addresses.collect(), login: login(vm) }
    };
    catalog.nodes(CLOUD.machine_kinds).iter().map(machine).collect()
}

impl Associated<'_> {
    fn filter(&self, flow: Flow, associations: &Joined<Node>, to: &Link) -> Filter {
        let mut filter = Filter::optional(flow);
        for association in associations.at(to) {
            filter.attach(&self.groups, &self.directory.link(&association.get(self.argument)), Some(&association.id));
        }
        filter
    }
}

impl Azure<'_> {
    /// The addresses of an interface. The machine's own attributes are those of its first.
    fn addresses(&self, link: &Link, primary_of: Option<&Node>) -> Vec<Address> {
        let own = |address: Address, attribute| match primary_of {
            Some(vm) => address.named(vm, &[attribute]),
            None => address,
        };
        let Some(interface) = link.ours().map(|id| self.catalog.node(id)) else {
            let mut unseen = Filter::new(Flow::Inbound);
            unseen.doubts.extend(link.blind());
            let address = |scope| Address::new(scope, &Site::default(), std::slice::from_ref(&unseen));
            return vec![
                own(address(Scope::Public), "public_ip_address"),
                own(address(Scope::Private), "private_ip_address"),
            ];
        };
        let site = self.site(&interface.get("ip_configuration.subnet_id"));
        let at_subnet = self.security.filter(Flow::Inbound, &self.security.by_subnet, &site.subnet);
        let inside = [self.security.filter(Flow::Inbound, &self.by_interface, link), at_subnet];
        let private = own(Address::new(Scope::Private, &site, &inside), "private_ip_address");
        let private = private.named(&interface, &["private_ip_address", "ip_configuration[0].private_ip_address"]);
        // Application security groups are not read.
        let private = private.labelled(vec![Link::Unknown("the interface's groups are not known".into())]);

        let mut public = own(Address::new(Scope::Public, &site, &inside), "public_ip_address");
        public.filters.push(self.routing.filter(Flow::Route, &self.routing.by_subnet, &site.subnet));
        let configurations = interface.get("ip_configuration");
        let ids: Vec<_> = configurations.items().iter().map(|block| block.get("public_ip_address_id")).collect();
        match &self.public_ips.links(&ids)[..] {
            [] => {
                let advice = "Make an azurerm_public_ip, and add this to the interface's ip_configuration.".to_owned();
                let fix = Fix { advice, paste: "public_ip_address_id = azurerm_public_ip.host.id".into() };
                let summary = format!("The machine has no public address, since {} has none.", interface.block());
                public.supply = Supply::absent(summary, fix, interface.at("ip_configuration"));
            }
            [Link::Ours(id)] => {
                let ip = self.catalog.node(id);
                for holder in std::iter::once(&ip).chain(self.rereads.of(id)) {
                    public = public.named(holder, &["ip_address", "fqdn"]);
                }
                public.v6 = ip.get("ip_version").is("IPv6") == Some(true);
                public.filters.extend(self.closed_by_default(&ip, &interface, &site, &inside));
            }
            _ => {}
        }
        vec![public, private]
    }

    fn site(&self, subnet_id: &Value) -> Site {
        let subnet = self.subnets.link(subnet_id);
        let Some(node) = subnet.ours().map(|id| self.catalog.node(id)) else {
            return Site { subnet, ..Site::default() };
        };
        let ranges = |node: &Node, name| {
            node.all(&[name]).iter().filter_map(|text| range::parse(text.as_str()?)).collect::<Vec<_>>()
        };
        let network = self.networks.link(&node.get("virtual_network_name"));
        let nearby = network.ours().map(|id| ranges(&self.catalog.node(id), "address_space")).unwrap_or_default();
        let range = if let [only] = ranges(&node, "address_prefixes")[..] { Some(only) } else { None };
        Site { network, subnet, range, nearby: nearby.into() }
    }

    /// A Standard public IP admits nothing until the interface or its subnet has some security group.
    fn closed_by_default(&self, ip: &Node, interface: &Node, site: &Site, guards: &[Filter]) -> Option<Filter> {
        let sku = ip.seen("sku");
        if sku.is("Basic") == Some(true) {
            return None;
        }
        let id = interface.id.clone();
        let remedy = move |_: &Opening| {
            let (interface, group) = (fix::local(&id, "id"), "azurerm_network_security_group.host.id");
            let arguments = [("network_interface_id", interface.as_str()), ("network_security_group_id", group)];
            let mut fix = Fix::beside(
                &id,
                fix::resource("azurerm_network_interface_security_group_association", "host", &arguments),
            );
            fix.advice = format!("Make a security group that admits the port. {}", fix.advice);
            fix
        };
        let closed =
            format!("{} admits nothing, since neither the interface nor its subnet has a security group.", ip.block());
        let rules = guards.iter().flat_map(|guard| &guard.attachments).filter_map(|attachment| attachment.by.clone());
        let rules = rules.map(|by| Rule::new(Place { resource: by, argument: None }, vec![Peer::Anyone])).collect();
        let group = Group { closed: Some(closed), ..Group::new(&interface.id, interface.place(), rules, remedy) };

        let mut filter =
            Filter { attachments: vec![Attachment { group: Rc::new(group), by: None }], ..Filter::new(Flow::Inbound) };
        filter.doubts.extend(guards.iter().flat_map(|guard| guard.doubts.clone()));
        filter.doubts.extend(self.by_interface.doubt.iter().chain(&self.security.by_subnet.doubt).cloned());
        filter.doubts.extend(match site.subnet.ours() {
            Some(subnet) => self.catalog.node(subnet).if_older("a security group"),
            None => site.subnet.blind(),
        });
        if sku.is("Standard") != Some(true) {
            filter.doubts.push(Doubt::Caveat(
                "before version 4 of the provider, the default sku was Basic, which is open".into(),
            ));
        }
        Some(filter)
    }
}

fn security_group(node: &Node, separate: &[Node]) -> Group {
    let mut rules = Rule::inline(node, "security_rule", security_rule);
    rules.extend(separate.iter().map(|rule| security_rule(rule, rule.place())));
    let (id, inline) = (node.id.clone(), !node.written("security_rule").is_unset());
    let used: Vec<_> = rules.iter().map(|rule| rule.priority).collect();
    rules.push(Rule::built_in(node.place(), Peer::Network));
    Group::new(&node.id, node.at("security_rule"), rules, move |opening| {
        let (priority, port, range) =
            (opening.priority(100..=1000, &used), fix::quote(&opening.port()), fix::quote(&opening.range));
        let arguments = [
            ("name", "\"provisioner\""),
            ("priority", &priority),
            ("direction", "\"Inbound\""),
            ("access", "\"Allow\""),
            ("protocol", "\"Tcp\""),
            ("source_address_prefix", &range),
            ("source_port_range", "\"*\""),
            ("destination_address_prefix", "\"*\""),
            ("destination_port_range", &port),
        ];
        if inline {
            return Fix::inside(&id, fix::block("security_rule", &arguments));
        }
        let (name, resource_group) = (fix::local(&id, "name"), fix::local(&id, "resource_group_name"));
        let owner = [("network_security_group_name", name.as_str()), ("resource_group_name", &resource_group)];
        Fix::beside(
            &id,
            fix::resource("azurerm_network_security_rule", "provisioner", &[&owner[..], &arguments].concat()),
        )
    })
    .doubting(node.if_unrefreshed("security_rule"))
}

fn peer(prefix: &Value) -> Peer {
    match prefix.as_str().unwrap_or_default().to_lowercase().as_str() {
        "*" | "any" => Peer::Anyone,
        "internet" => Peer::Internet,
        "virtualnetwork" => Peer::Network,
        "azureloadbalancer" => Peer::Member(Link::Outside("AzureLoadBalancer".into())),
        _ => Peer::range(prefix),
    }
}

fn security_rule(fields: &impl Field, place: Place) -> Rule {
    let mut peers: Vec<_> =
        fields.all(&["source_address_prefix", "source_address_prefixes"]).iter().map(peer).collect();
    let groups = fields.all(&["source_application_security_group_ids"]);
    peers.extend(groups.iter().map(|_| Peer::Member(Link::Unknown("an application security group".into()))));
    let is_any = |value: &Value| matches!(value.as_str(), Some("*" | "0.0.0.0/0" | "VirtualNetwork" | "0-65535"));
    let unrestricted = |names| fields.all(names).iter().any(is_any);
    Rule::new(place, peers)
        .ports(ports::listed(
            &fields.field("protocol"),
            &fields.all(&["destination_port_range", "destination_port_ranges"]),
        ))
        .outbound(fields.field("direction").is("Outbound"))
        .ranked(fields.field("access").is("Allow"), fields.field("priority").as_int())
        .only_if(unrestricted(&["destination_address_prefix", "destination_address_prefixes"]))
        .only_if(unrestricted(&["source_port_range", "source_port_ranges"]))
        .noted(fields.field("name").text().map(|name| format!("rule {name}")))
}

fn route_table(node: &Node, separate: &[Node]) -> Group {
    let mut routes = Rule::inline(node, "route", route);
    routes.extend(separate.iter().map(|node| route(node, node.place())));
    routes.push(Rule::built_in(node.place(), Peer::Anyone).outbound(Some(true)));
    Group::new(&node.id, node.place(), routes, |_| Fix {
        advice: "Change that route, or add one for the address that the connection comes from, with this next hop."
            .into(),
        paste: "next_hop_type = \"Internet\"".into(),
    })
    .doubting(node.if_unrefreshed("route"))
}

fn route(fields: &impl Field, place: Place) -> Rule {
    let hop = fields.field("next_hop_type").text().unwrap_or_default();
    let to_internet = matches!(hop.as_str(), "Internet" | "None").then(|| hop == "Internet");
    Rule::route(place, Peer::range(&fields.field("address_prefix")), to_internet, 0)
        .noted(Some(format!("the next hop {hop}")))
}

fn login(vm: &Node) -> Login {
    let user = vm.any(&["admin_username", "os_profile.admin_username"]).text();
    let account = user.map(|user| Account { user, chosen_by: "The machine".into(), place: vm.at("admin_username") });
    let blocks = vm.all(&["admin_ssh_key", "os_profile_linux_config.ssh_keys"]);
    let key = |block: &Value| Key {
        value: block.any(&["public_key", "key_data"]),
        user: None,
        place: vm.at("admin_ssh_key"),
    };
    let publisher = vm.any(&["source_image_reference.publisher", "storage_image_reference.publisher"]);
    Login {
        keys: blocks.iter().map(key).collect(),
        account,
        scripts: &["custom_data", "user_data", "os_profile.custom_data", "additional_unattend_content"],
        bare_image: PLAIN_PUBLISHERS.iter().any(|plain| publisher.is(plain) == Some(true)),
        service: None,
    }
}
