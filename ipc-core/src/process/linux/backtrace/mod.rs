//! The stack frames of a child that panicked, crashed or timed out.
//!
//! The child can open no file to look their names up, so it sends their offsets, and the parent, which
//! runs the same code, does that. For a shared library the child adds what its loader knows, since the
//! parent may not have that library. Those names are only compared and printed, never opened.

#[cfg(feature = "backtrace")]
mod frames;

use frames::functions;
pub(super) use frames::{are_wanted, enable, write_frames};

/// The most bytes of frames in one report.
pub(super) const MAX_FRAME_BYTES: usize = 4096;

/// Frames as they go down the pipe, innermost first. From a child they are only claims, which can at
/// worst name the wrong functions.
#[derive(Debug, Clone, Default)]
pub(in crate::process) struct Frames(pub(super) Vec<u8>);

impl Frames {
    /// Empty unless the parent has asked for frames.
    pub(in crate::process) fn of_this_thread() -> Self {
        let mut bytes = Vec::new();
        write_frames(None, |piece| bytes.extend(piece));
        Self(bytes)
    }
}

/// What a report says of where a child ended.
#[derive(Debug)]
pub(super) struct Backtrace {
    /// Such as "panicked".
    pub ending: &'static str,
    pub frames: Frames,
}

impl Backtrace {
    /// Formats it as std does. `None` if it has no frames. The first call can take a second,
    /// since it loads the program's debug information, which then stays in memory.
    pub(super) fn describe(&self, role: &str) -> Option<String> {
        let functions = functions(&self.frames);
        let lines = functions.iter().enumerate().map(|(index, it)| format!("\n{index:4}: {it}"));
        let lines: String = lines.collect();
        (!lines.is_empty())
            .then(|| format!("`{role}` {}; its stack backtrace:{lines}", self.ending))
    }
}

#[cfg(not(feature = "backtrace"))]
mod frames {
    pub(in crate::process::platform) fn are_wanted() -> bool {
        false
    }

    pub(in crate::process::platform) fn enable() {}

    pub(in crate::process::platform) fn write_frames(_: Option<usize>, _: impl FnMut(&[u8])) {}

    pub(super) fn functions(_: &super::Frames) -> Vec<String> {
        Vec::new()
    }
}
