//! The files that exist for a child: its plan's paths, as they are on this host now.
//!
//! Every path here is absolute, and leads through no symbolic link. The mounts, the Landlock rules
//! and the warden's answers are all made from this.

mod resolve;

use std::collections::BTreeMap;
use std::ffi::{OsStr, OsString};
use std::ops::Bound::{Excluded, Unbounded};
use std::path::Path;

pub(crate) use resolve::{MAX_LINKS, Scratch, names};
use serde::{Deserialize, Serialize};

use super::plan::Access;
use crate::sandbox::environment::Environment;

/// Where a child's own scratch space is. It holds the [`SCRATCH_PARTS`].
pub(super) const SCRATCH_ROOT: &str = "/.scratch";
pub(crate) const SCRATCH_PARTS: [&str; 3] = ["tmp", "shm", "home"];

pub(crate) const OWN_PROCESS: &str = "/proc/self";

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Node {
    /// A directory that holds only the nodes beneath it. One that leads only to the user's paths
    /// cannot be listed, since it would pass for the real one with files missing.
    Passage {
        is_listed: bool,
    },
    Link(OsString),
    /// The host's file at the same path, and all beneath it.
    Host {
        access: Access,
        is_directory: bool,
    },
    /// Covers a hidden file inside a write grant.
    Mask {
        is_directory: bool,
    },
    /// One of the [`SCRATCH_PARTS`].
    Scratch(String),
    /// A file that is made up.
    Text(String),
    /// What `/proc` tells a process about itself.
    Process,
}

/// Each node's parent is a passage, or is inside a node of the host's or of scratch.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub(crate) struct View {
    /// By the bytes of their paths, which compare many times faster than a `Path` does.
    nodes: BTreeMap<OsString, Node>,
    /// The working directory.
    pub directory: OsString,
    /// `TMPDIR` and `HOME`, where it has those.
    pub variables: Environment,
}

impl View {
    /// Each comes before those beneath it.
    pub(crate) fn nodes(&self) -> impl Iterator<Item = (&Path, &Node)> + Clone {
        self.nodes.iter().map(|(path, node)| (Path::new(path), node))
    }

    pub(crate) fn at(&self, path: &Path) -> Option<&Node> {
        self.nodes.get(path.as_os_str())
    }

    /// The node at `path`, or else the nearest above it.
    pub(crate) fn nearest<'a>(&self, path: &'a Path) -> Option<(&'a Path, &Node)> {
        path.components().as_path().ancestors().find_map(|place| Some((place, self.at(place)?)))
    }

    pub(crate) fn beneath(&self, path: &Path) -> impl Iterator<Item = (&Path, &Node)> + Clone {
        // All that start with the directory and a slash are neighbours in the order of bytes.
        let later = self.nodes.range((Excluded(path.join("").into_os_string()), Unbounded));
        later.map(|(it, node)| (Path::new(it), node)).take_while(move |it| it.0.starts_with(path))
    }

    /// What may be done with whatever is at `path`.
    pub(crate) fn access(&self, path: &Path) -> Option<Access> {
        match self.nearest(path)? {
            (_, Node::Host { access, .. }) => Some(*access),
            (_, Node::Scratch(_)) => Some(Access::Write),
            (_, Node::Process | Node::Text(_)) => Some(Access::Read),
            (place, Node::Passage { is_listed: true }) if place == path => Some(Access::List),
            (_, Node::Passage { .. } | Node::Link(_) | Node::Mask { .. }) => None,
        }
    }

    /// Whether the host's file at `path` exists here too.
    pub(super) fn shows(&self, path: &Path) -> bool {
        self.at(path).is_some()
            || matches!(self.nearest(path), Some((_, Node::Host { .. } | Node::Process)))
    }

    /// The host's paths that may be changed.
    pub(crate) fn written(&self) -> impl Iterator<Item = &Path> {
        let is_written =
            |node: &Node| matches!(node, Node::Host { access, .. } if *access >= Access::Use);
        self.nodes().filter(move |(_, node)| is_written(node)).map(|(path, _)| path)
    }

    /// Whether it has any file whose mode and times may be set.
    pub(crate) fn has_writable_files(&self) -> bool {
        let is_writable =
            |node| matches!(node, &Node::Scratch(_) | &Node::Host { access: Access::Write, .. });
        self.nodes.values().any(is_writable)
    }

    /// Whether it has a directory in which the host's services keep their sockets.
    pub(super) fn reaches_services(&self) -> bool {
        self.nodes().any(|(path, node)| matches!(node, Node::Host { .. }) && holds_services(path))
    }

    /// Adds a file that is made up. A grant that covers its path wins, unless it `must` be there.
    pub(super) fn add_text(&mut self, path: &str, text: String, must: bool) {
        if must {
            self.nodes.remove(OsStr::new(path));
        }
        if must || self.access(Path::new(path)).is_none() {
            self.put(Path::new(path), Node::Text(text), true);
        }
    }

    /// Adds a node and the passages to it, unless something other than a passage is there.
    fn put(&mut self, path: &Path, node: Node, is_listed: bool) {
        let is_vacant = |node: Option<&Node>| matches!(node, None | Some(Node::Passage { .. }));
        for above in path.ancestors().skip(1) {
            if self.at(above).is_none() && !self.is_inside_the_host(above) {
                self.nodes.insert(above.into(), Node::Passage { is_listed });
            }
        }
        if is_vacant(self.at(path)) {
            self.nodes.insert(path.into(), node);
        }
    }

    pub(super) fn is_inside_the_host(&self, path: &Path) -> bool {
        matches!(path.parent().and_then(|above| self.nearest(above)), Some((_, Node::Host { .. })))
    }
}

pub(super) fn holds_services(path: &Path) -> bool {
    let shared = ["/run", "/var/run", "/var/lib", "/tmp", "/var/tmp"].map(Path::new);
    path.starts_with("/run") || shared.iter().any(|directory| directory.starts_with(path))
}
