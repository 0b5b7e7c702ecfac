//! The role that keeps each origin's keys and values, and opens nothing.
//!
//! `service` joins links to the `store`, which holds the quotas. The `items` themselves are in
//! memory or on `disk`, where a change goes to the `journal` first.

#![forbid(unsafe_code)]

mod disk;
mod items;
mod journal;
mod service;
mod store;

use contracts::storage_control;
use ipc_core::Role;
use ipc_core::sandbox::Policy;

/// Bytes of memory: the default total quota, and a largest message each way on 128 links.
const MAX_MEMORY: u64 = 3 << 30;

/// Storage, under the minimal policy. It runs until the broker closes its link.
pub static ROLE: Role<storage_control::Storage> = Role::new("storage", service::run).policy(|| {
    // The broker bounds the links, and the quotas bound the file.
    Policy::minimal().max_memory(MAX_MEMORY).max_descriptors(u64::MAX).max_file_size(u64::MAX)
});
