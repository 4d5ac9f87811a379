//! Terraform's processes and their sockets.

use std::collections::HashMap;
use std::io;
use std::net::SocketAddr;
use std::path::{Path, PathBuf};

use applywatch_diagnosis::TerminalQuestion;
use applywatch_engine::{CommandProcess, Socket, SocketState};
use applywatch_model::{Millis, Provider};
use applywatch_platform::Unanswered;
use netstat2::{AddressFamilyFlags, ProtocolFlags, ProtocolSocketInfo, TcpState};
use serde::{Deserialize, Serialize};
use sysinfo::{Pid, ProcessRefreshKind, ProcessStatus, ProcessesToUpdate, System, UpdateKind};

use crate::Env;

/// Names one process for good: a pid alone gets reused.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Process {
    pub pid: u32,
    started: u64,
}

/// A Terraform that someone else started.
pub struct RunningTerraform {
    pub process: Process,
    pub program: PathBuf,
    pub args: Vec<String>,
    pub env: Env,
    pub dir: PathBuf,
}

fn table(which: ProcessesToUpdate, detail: ProcessRefreshKind) -> io::Result<System> {
    let mut system = System::new().map_err(io::Error::other)?;
    system.refresh_processes_specifics(which, true, detail.without_tasks());
    Ok(system)
}

fn with_programs() -> ProcessRefreshKind {
    ProcessRefreshKind::nothing().with_exe(UpdateKind::Always)
}

fn program_name(process: &sysinfo::Process) -> &str {
    process.exe().and_then(Path::file_name).and_then(|name| name.to_str()).unwrap_or_default()
}

/// `aws`, from `terraform-provider-aws_v6.46.0_x5`.
fn provider_name(process: &sysinfo::Process) -> Option<&str> {
    program_name(process).strip_prefix("terraform-provider-")?.split(['_', '.']).next()
}

fn is_terraform(process: &sysinfo::Process) -> bool {
    ["terraform", "tofu"].iter().any(|name| program_name(process).starts_with(name)) && provider_name(process).is_none()
}

impl From<&sysinfo::Process> for Process {
    fn from(process: &sysinfo::Process) -> Self {
        Self { pid: process.pid().as_u32(), started: process.start_time() }
    }
}

impl Process {
    /// The process that has this pid now, unless it has ended.
    pub fn of(pid: u32) -> Option<Self> {
        let id = Pid::from_u32(pid);
        let system = table(ProcessesToUpdate::Some(&[id]), ProcessRefreshKind::nothing()).ok()?;
        system.process(id).filter(|process| process.status() != ProcessStatus::Zombie).map(Self::from)
    }

    pub fn is_running(self) -> bool {
        // The start is derived from the time of boot, which moves a little when the clock is adjusted.
        Self::of(self.pid).is_some_and(|now| now.started.abs_diff(self.started) <= 2)
    }

    /// The providers of the Terraform that this process is or wraps.
    pub fn providers(self) -> Vec<Self> {
        let Ok(system) = table(ProcessesToUpdate::All, with_programs()) else { return Vec::new() };
        let tree = Tree::of(&system);
        let children = tree.terraform(self.pid).into_iter().flat_map(|core| tree.children(core));
        children.filter(|it| provider_name(it).is_some()).map(Self::from).collect()
    }

    /// Ends it at once, if it is still running.
    pub fn kill(self) {
        let id = Pid::from_u32(self.pid);
        let system = table(ProcessesToUpdate::Some(&[id]), ProcessRefreshKind::nothing());
        if let Some(process) = system.as_ref().ok().and_then(|it| it.process(id)).filter(|it| Self::from(*it) == self) {
            let _ = process.kill();
        }
    }

    /// The TCP connections of the Terraform that this process is or wraps and of its providers, and those that any
    /// process has just closed.
    pub fn sockets(self, now: Millis) -> io::Result<Vec<Socket>> {
        let system = table(ProcessesToUpdate::All, with_programs())?;
        let tree = Tree::of(&system);
        let Some(core) = tree.terraform(self.pid) else { return Ok(Vec::new()) };
        let provider = |child: &sysinfo::Process| {
            Some(Provider { name: provider_name(child)?.to_owned(), process: child.pid().as_u32() })
        };
        let providers: Vec<Provider> = tree.children(core).filter_map(provider).collect();
        let ours = connections(now)?.filter_map(|(holders, socket)| {
            let provider = providers.iter().find(|it| holders.contains(&it.process)).cloned();
            let is_ours = provider.is_some() || holders.contains(&core.pid().as_u32());
            (is_ours || socket.state == SocketState::Closed).then_some(Socket { provider, ..socket })
        });
        Ok(ours.collect())
    }

    /// The processes that this Terraform has started for its `local-exec`s.
    pub fn commands(self, now: Millis) -> io::Result<Vec<CommandProcess>> {
        let system = table(ProcessesToUpdate::All, with_programs().with_cmd(UpdateKind::Always))?;
        let tree = Tree::of(&system);
        let Some(core) = tree.terraform(self.pid) else { return Ok(Vec::new()) };
        // Before 0.15, Terraform ran itself again to catch crashes, and once more as the provisioner.
        let is_own = |it: &sysinfo::Process| {
            it.exe() == core.exe() && (it.cmd() == core.cmd() || it.cmd().iter().any(|arg| arg == "internal-plugin"))
        };
        let started = tree.family(core, is_own).into_iter().flat_map(|it| tree.children(it));
        let roots: Vec<_> = started.filter(|it| !is_own(it) && provider_name(it).is_none()).collect();
        let connections: Vec<_> = if roots.is_empty() { Vec::new() } else { connections(now)?.collect() };
        let name = |process: &sysinfo::Process| process.name().to_string_lossy().into_owned();
        let describe = |root: &sysinfo::Process| {
            let family = tree.family(root, |_| true);
            let sockets = connections.iter().filter_map(|(holders, socket)| {
                let holder = family.iter().rfind(|it| holders.contains(&it.pid().as_u32()));
                let program = holder.map(|it| name(it)).or((socket.state == SocketState::Closed).then(String::new))?;
                Some((program, socket.remote, socket.state))
            });
            let question = family.iter().find_map(|it| {
                let read = applywatch_platform::terminal_read(it.pid().as_u32(), tree.children(it).next().is_some())?;
                Some(TerminalQuestion { program: name(it), is_secret: read.is_hidden })
            });
            let arguments = root.cmd().join(" ".as_ref()).to_string_lossy().into_owned();
            CommandProcess { id: root.pid().as_u32(), arguments, sockets: sockets.collect(), question }
        };
        Ok(roots.into_iter().map(describe).collect())
    }
}

/// The processes of this machine, by parent.
struct Tree<'a> {
    system: &'a System,
    children: HashMap<Pid, Vec<&'a sysinfo::Process>>,
}

impl<'a> Tree<'a> {
    fn of(system: &'a System) -> Self {
        let mut children: HashMap<Pid, Vec<_>> = HashMap::new();
        for (parent, process) in system.processes().values().filter_map(|it| Some((it.parent()?, it))) {
            children.entry(parent).or_default().push(process);
        }
        Self { system, children }
    }

    fn children(&self, parent: &sysinfo::Process) -> impl Iterator<Item = &'a sysinfo::Process> + use<'a, '_> {
        self.children.get(&parent.pid()).into_iter().flatten().copied()
    }

    /// The Terraform that a process is or wraps.
    fn terraform(&self, pid: u32) -> Option<&'a sysinfo::Process> {
        let root = self.system.process(Pid::from_u32(pid))?;
        let mut wrappers = std::iter::successors(Some(root), |wrapper| self.children(wrapper).next());
        Some(wrappers.find(|process| is_terraform(process)).unwrap_or(root))
    }

    /// A process and the descendants that are reached through wanted ones, parents first.
    fn family(
        &self,
        root: &'a sysinfo::Process,
        is_wanted: impl Fn(&sysinfo::Process) -> bool,
    ) -> Vec<&'a sysinfo::Process> {
        let (mut family, mut visited) = (vec![root], 0);
        // The table is not read in one instant, so a reused id could close a circle.
        while let Some(parent) = family.get(visited).filter(|_| visited < self.system.processes().len()) {
            family.extend(self.children(parent).filter(|it| is_wanted(it)));
            visited += 1;
        }
        family
    }
}

/// Every TCP connection of this machine, with the processes that hold it.
fn connections(now: Millis) -> io::Result<impl Iterator<Item = (Vec<u32>, Socket)>> {
    let unanswered = applywatch_platform::unanswered_requests(now);
    let listed =
        netstat2::iterate_sockets_info(AddressFamilyFlags::all(), ProtocolFlags::TCP).map_err(io::Error::other)?;
    // macOS is asked about one socket at a time, and any process may have closed one since they were listed.
    let still_open = listed.filter(|it| !matches!(it, Err(netstat2::error::Error::FailedToQueryFileDescriptors(_))));
    let all: Vec<_> = still_open.collect::<Result<_, _>>().map_err(io::Error::other)?;
    Ok(all.into_iter().filter_map(move |socket| {
        let ProtocolSocketInfo::Tcp(tcp) = socket.protocol_socket_info else { return None };
        let state = match (tcp.state, unanswered.get(&tcp.local_port)) {
            (TcpState::TimeWait | TcpState::FinWait2, _) => SocketState::Closed,
            (TcpState::SynSent, _) => SocketState::Connecting,
            (TcpState::Established, Some(&Unanswered { since, heard_before })) => {
                SocketState::AwaitingReply { since, heard_before }
            }
            (TcpState::Established, None) => SocketState::Open,
            _ => return None,
        };
        let remote = SocketAddr::new(tcp.remote_addr.to_canonical(), tcp.remote_port);
        Some((socket.associated_pids, Socket { provider: None, local_port: tcp.local_port, remote, state }))
    }))
}

/// The one Terraform that is planning or applying in `dir` or, with `beside_us`, in our own pipeline.
pub fn find_running(dir: &Path, beside_us: bool) -> Option<RunningTerraform> {
    let always = UpdateKind::Always;
    let system =
        table(ProcessesToUpdate::All, with_programs().with_cmd(always).with_cwd(always).with_environ(always)).ok()?;
    let working = |process: &&sysinfo::Process| {
        is_terraform(process) && process.cmd().iter().any(|arg| arg == "apply" || arg == "destroy" || arg == "plan")
    };
    let only = |keep: &dyn Fn(&sysinfo::Process) -> bool| {
        let mut found = system.processes().values().filter(working).filter(|process| keep(process));
        found.next().filter(|_| found.next().is_none())
    };
    let shell = system.process(Pid::from_u32(std::process::id()))?.parent();
    let process = only(&|it| it.cwd() == Some(dir)).or_else(|| only(&|it| beside_us && it.parent() == shell))?;
    let variables = process.environ().iter().filter_map(|variable| variable.to_str()?.split_once('='));
    Some(RunningTerraform {
        process: process.into(),
        program: process.exe()?.to_owned(),
        args: process.cmd().iter().skip(1).map(|arg| arg.to_string_lossy().into_owned()).collect(),
        env: variables.map(|(name, value)| (name.to_owned(), value.to_owned())).collect(),
        dir: process.cwd()?.to_owned(),
    })
}
