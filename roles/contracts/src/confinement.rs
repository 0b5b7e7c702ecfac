//! The policy of the roles that work on a page's bytes: renderers and decoders.

use ipc_core::sandbox::Policy;

/// The default memory limit of a renderer or a decoder, in bytes. Laying out text takes up to about
/// 100 bytes for each byte of text.
pub const PAGE_MEMORY: u64 = 2 << 30;

/// Bytes of address space on top of the memory limit, for shared memory and what allocators
/// reserve.
const MAPPINGS: u64 = 16 << 30;

/// The limit on descriptors. The kernel lets a role send a descriptor only while its user has fewer
/// than this many in flight, so it is more than all the renderers of an engine can leave unread.
const DESCRIPTORS: u64 = 32 << 10;

/// The minimal policy, with this many bytes of memory.
pub fn page_policy(memory: u64) -> Policy {
    let mut backstop = Policy::minimal()
        .max_address_space(memory.saturating_add(MAPPINGS))
        .max_descriptors(DESCRIPTORS);
    // With both ends of a socket, a role could keep descriptors unread there. Every socket that
    // it is given leads to a service or the broker, and those read at once.
    if let Ok(call) = "socketpair".parse() {
        backstop = backstop.refuse(call, libc::EPERM);
    }
    Policy::minimal().max_memory(memory).and_if_enforced(backstop)
}
