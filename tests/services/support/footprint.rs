//! What processes hold, as `/proc` tells it.

use std::collections::BTreeMap;
use std::fs;

use engine::Engine;

#[derive(Debug, Clone, Copy, Default)]
pub(crate) struct Footprint {
    /// Resident KiB that no file backs.
    pub memory: u64,
    /// Zero if this user may not look into a sandboxed process.
    pub descriptors: usize,
}

impl Footprint {
    pub(crate) fn of(id: u32) -> Self {
        let kib = |field| status(id, field).and_then(|it| it.parse().ok()).unwrap_or(0);
        let descriptors = fs::read_dir(format!("/proc/{id}/fd")).into_iter().flatten().flatten();
        let descriptors = descriptors.filter_map(|entry| fs::read_link(entry.path()).ok());
        // A thread makes its one eventfd when it first has to wait, whenever that is.
        let descriptors = descriptors.filter(|it| it.as_os_str() != "anon_inode:[eventfd]").count();
        Self { memory: kib("RssAnon:") + kib("RssShmem:"), descriptors }
    }

    /// `slack` is in KiB.
    pub(crate) fn is_within(self, before: Self, slack: u64) -> bool {
        self.descriptors <= before.descriptors && self.memory <= before.memory + slack
    }
}

/// That of each service, and of this process, which is the broker.
pub(crate) fn footprints(engine: &Engine) -> BTreeMap<&'static str, Footprint> {
    let services = engine.processes().into_iter().filter(|process| process.tab.is_none());
    let ids = Vec::from_iter(services.map(|process| (process.role, process.id.unwrap())));
    let ids = ids.into_iter().chain([("broker", std::process::id())]);
    ids.map(|(role, id)| (role, Footprint::of(id))).collect()
}

/// Resident KiB without the rings of its links, whose pages come in as they are first used.
pub(crate) fn private_memory(id: u32) -> u64 {
    status(id, "RssAnon:").unwrap().parse().unwrap()
}

/// Those that wait in the process's sockets.
pub(crate) fn unread_descriptors(id: u32) -> usize {
    let infos = fs::read_dir(format!("/proc/{id}/fdinfo")).unwrap().flatten();
    let count = |info: String| {
        info.lines().find_map(|it| it.strip_prefix("scm_fds: ")?.parse::<usize>().ok())
    };
    infos.filter_map(|info| count(fs::read_to_string(info.path()).ok()?)).sum()
}

/// Zombies included.
pub(crate) fn children(id: u32) -> Vec<u32> {
    let is_child = |&child: &u32| status(child, "PPid:") == Some(id.to_string());
    let entries = fs::read_dir("/proc").unwrap().flatten();
    entries.filter_map(|it| it.file_name().to_str()?.parse().ok()).filter(is_child).collect()
}

/// Whether it exists, and is no zombie.
pub(crate) fn is_alive(id: u32) -> bool {
    status(id, "State:").is_some_and(|state| state != "Z")
}

fn status(id: u32, field: &str) -> Option<String> {
    let text = fs::read_to_string(format!("/proc/{id}/status")).ok()?;
    text.lines().find_map(|line| Some(line.strip_prefix(field)?.split_whitespace().next()?.into()))
}
