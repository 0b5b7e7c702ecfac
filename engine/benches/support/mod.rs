//! Looks at a process tree from outside.

use std::fs;

/// The sum of a `field` in KiB of `/proc/PID/{file}`, over a process and its descendants.
///
/// One that ends meanwhile counts as nothing.
pub(crate) fn tree_memory(process: u32, file: &str, field: &str) -> u64 {
    let text = fs::read_to_string(format!("/proc/{process}/{file}")).unwrap_or_default();
    let own = text.lines().find_map(|line| line.strip_prefix(field)?.split_whitespace().next());
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let lists =
        threads.filter_map(|thread| fs::read_to_string(thread.path().join("children")).ok());
    let children = Vec::from_iter(lists).join(" ");
    let children = children.split_whitespace().filter_map(|child| child.parse().ok());
    own.and_then(|own| own.parse().ok()).unwrap_or(0)
        + children.map(|child| tree_memory(child, file, field)).sum::<u64>()
}
