//! What only Linux has: socket statistics, and WebKitGTK.

use std::collections::HashMap;

use applywatch_model::Millis;
use netlink_packet_core::{NLM_F_DUMP, NLM_F_REQUEST, NetlinkMessage, NetlinkPayload};
use netlink_packet_sock_diag::inet::nlas::Nla;
use netlink_packet_sock_diag::inet::{ExtensionFlags, InetRequest, InetResponse, SocketId, StateFlags};
use netlink_packet_sock_diag::{AF_INET, AF_INET6, IPPROTO_TCP, SockDiagMessage};
use netlink_sys::{Socket, protocols::NETLINK_SOCK_DIAG};

use super::Unanswered;

// Offsets in the kernel's `struct tcp_info`, which only ever grows at its end.
const LAST_DATA_SENT: usize = 44;
const LAST_DATA_RECEIVED: usize = 52;
const BYTES_RECEIVED: usize = 128;

/// Without a GPU, WebKit emulates one, which costs over 100 MiB and half of the time to start. Call this first
/// in `main`, before any thread of ours starts.
pub fn avoid_emulated_gpu() {
    const SWITCH: &str = "WEBKIT_DISABLE_DMABUF_RENDERER";
    let mut devices = std::fs::read_dir("/dev/dri").into_iter().flatten().flatten();
    let has_gpu = devices.any(|device| device.file_name().to_string_lossy().starts_with("renderD"));
    if !has_gpu && std::env::var_os(SWITCH).is_none() {
        #[expect(unsafe_code, reason = "the only other thread is WebKit's memory scavenger, which reads no variables")]
        unsafe {
            std::env::set_var(SWITCH, "1");
        }
    }
}

/// By local port, from when each connection last sent and received.
pub fn unanswered_requests(now: Millis) -> HashMap<u16, Unanswered> {
    let families = [(AF_INET, SocketId::new_v4()), (AF_INET6, SocketId::new_v6())];
    let sockets = families.into_iter().filter_map(|(family, any)| established(family, any)).flatten();
    sockets.filter_map(|socket| Some((socket.header.socket_id.source_port, unanswered(&socket, now)?))).collect()
}

fn unanswered(socket: &InetResponse, now: Millis) -> Option<Unanswered> {
    let info = socket.nlas.iter().find_map(|nla| if let Nla::TcpInfo(info) = nla { Some(info) } else { None })?;
    let age = |offset: usize| Some(Millis::from(u32::from_ne_bytes(*info.get(offset..)?.first_chunk()?)));
    let heard_before = u64::from_ne_bytes(*info.get(BYTES_RECEIVED..)?.first_chunk()?) > 0;
    let sent = age(LAST_DATA_SENT)?;
    // A reply within one tick of the kernel's clock has the same age as its request.
    (!heard_before || sent < age(LAST_DATA_RECEIVED)?).then_some(Unanswered { since: now - sent, heard_before })
}

fn established(family: u8, socket_id: SocketId) -> Option<Vec<InetResponse>> {
    let (extensions, states) = (ExtensionFlags::INFO, StateFlags::ESTABLISHED);
    let query = InetRequest { family, protocol: IPPROTO_TCP, extensions, states, socket_id };
    let mut request = NetlinkMessage::from(SockDiagMessage::InetRequest(query));
    request.header.flags = NLM_F_REQUEST | NLM_F_DUMP;
    request.finalize();
    let mut bytes = vec![0; request.buffer_len()];
    request.serialize(&mut bytes);
    let kernel = Socket::new(NETLINK_SOCK_DIAG).ok()?;
    kernel.send(&bytes, 0).ok()?;

    let mut sockets = Vec::new();
    loop {
        let (bytes, _) = kernel.recv_from_full().ok()?;
        let mut rest = bytes.as_slice();
        while !rest.is_empty() {
            let reply = NetlinkMessage::<SockDiagMessage>::deserialize(rest).ok()?;
            rest = rest.get(reply.header.length as usize..)?;
            match reply.payload {
                NetlinkPayload::InnerMessage(SockDiagMessage::InetResponse(socket)) => sockets.push(*socket),
                _ => return Some(sockets),
            }
        }
    }
}
