//! The system calls behind `network`, `dns` and `connect`, and the sockets that software tries unasked.

use nix::libc::*;

use super::allowlist::SOCKET_TYPE;
use super::filter::Test::{Is, Masked};
use super::filter::{Rules, without};
use super::plan::{Footing, Plan};
use crate::sandbox::policy::Grant;

pub(super) fn granted(rules: &mut Rules, plan: &Plan, footing: Footing) {
    let has = |grant| plan.policy.has(grant);
    let has_relay = plan.policy.connections().next().is_some() && footing.has_own_network;
    if has(Grant::Network) || has_relay {
        clients(rules);
    }
    if has(Grant::Dns) || has_relay {
        resolver(rules);
    }
    // To look a user up, glibc first tries the socket of a cache daemon. Shells do that as they start.
    for family in [AF_UNIX, AF_NETLINK].into_iter().filter(|_| plan.has_software()) {
        rules.refuse_if(SYS_socket, &[Is(0, family)], EACCES);
    }
    if plan.may_bind() && footing.has_listener {
        rules.ask(&[SYS_bind]);
    }
}

impl Plan {
    /// Whether the warden binds its UDP sockets to a port that the kernel chooses.
    pub(crate) fn may_bind(&self) -> bool {
        self.policy.has(Grant::Network) && self.policy.has(Grant::Conveniences)
    }
}

pub(super) fn tcp_and_udp(rules: &mut Rules) {
    for family in [AF_INET, AF_INET6] {
        for (kind, protocol) in [(SOCK_STREAM, IPPROTO_TCP), (SOCK_DGRAM, IPPROTO_UDP)] {
            for protocol in [0, protocol] {
                let case = [Is(0, family), Masked(1, SOCKET_TYPE, kind), Is(2, protocol)];
                rules.allow_if(SYS_socket, &case);
            }
        }
    }
}

fn clients(rules: &mut Rules) {
    tcp_and_udp(rules);
    // glibc's resolver tries nscd and netlink, and copes when they are refused.
    rules.refuse(&[SYS_socket, SYS_bind], EACCES);
    rules.allow(&[SYS_connect, SYS_getsockopt, SYS_uname]);
    rules.allow_if(SYS_sendmmsg, &[without(3, MSG_OOB)]);
    rules.allow_if(SYS_sendto, &[without(3, MSG_OOB)]);
    rules.allow_values(SYS_ioctl, 1, &[FIONBIO as i32, FIONREAD as i32]);
    // SO_LINGER is left out: with it, closing the socket would block whoever it was sent to.
    let options: [(i32, &[i32]); 4] = [
        (SOL_SOCKET, &[SO_KEEPALIVE, SO_RCVTIMEO, SO_SNDTIMEO, SO_RCVBUF, SO_SNDBUF]),
        (IPPROTO_TCP, &[TCP_NODELAY, TCP_KEEPIDLE, TCP_KEEPINTVL, TCP_KEEPCNT]),
        (IPPROTO_IP, &[IP_RECVERR]),
        (IPPROTO_IPV6, &[IPV6_RECVERR, IPV6_V6ONLY]),
    ];
    for (level, names) in options {
        names.iter().for_each(|&name| rules.allow_if(SYS_setsockopt, &[Is(1, level), Is(2, name)]));
    }
    rules.refuse(&[SYS_setsockopt], ENOPROTOOPT);
}

/// What glibc's resolver needs only now and then.
fn resolver(rules: &mut Rules) {
    // Before 2.37, `qsort` asks for the size of memory when a name has 128 addresses or more.
    rules.allow(&[SYS_sysinfo]);
    // For a name server such as `fe80::1%eth0`.
    rules.allow_values(SYS_ioctl, 1, &[SIOCGIFINDEX as i32]);
}
