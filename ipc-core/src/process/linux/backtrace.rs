//! The stack frames of a child's panic. The child can open no file to look their names up, so it
//! sends their offsets, and the parent, which runs the same code, does that.

#[cfg(feature = "backtrace")]
use crate::sys::module::Module;

/// The most stack frames in one report, innermost first.
pub(super) const MAX_FRAMES: usize = 128;

/// The offsets of return addresses in the module that holds this library. From a child they are
/// only claims, which can at worst name the wrong functions.
#[derive(Debug, Clone, Default)]
pub(super) struct Frames(pub Vec<u32>);

#[cfg(feature = "backtrace")]
impl Frames {
    /// Whether this process would show the frames of its own panic.
    pub(super) fn are_wanted() -> bool {
        std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0")
    }

    pub(super) fn capture() -> Self {
        let Some(module) = Module::own() else { return Self::default() };
        let mut offsets = Vec::new();
        backtrace::trace(|frame| {
            let address = Some(frame.ip().addr()).filter(|&address| module.holds(address));
            offsets.extend(address.and_then(|address| u32::try_from(address - module.base).ok()));
            offsets.len() < MAX_FRAMES
        });
        Self(offsets)
    }

    /// Formats the frames as std formats a backtrace. `None` if there are none.
    pub(super) fn describe(&self, role: &str) -> Option<String> {
        use std::fmt::Write;

        let module = (!self.0.is_empty()).then(Module::own)??;
        let mut functions = Vec::new();
        let addresses = self.0.iter().map(|&offset| module.base + offset as usize);
        for address in addresses.filter(|&address| module.holds(address)) {
            backtrace::resolve(std::ptr::without_provenance_mut(address), |symbol| {
                let mut text = symbol.name().map_or("<unknown>".into(), |name| format!("{name:#}"));
                // std marks where the machinery of panicking ends.
                if text.contains("__rust_end_short_backtrace") {
                    return functions.clear();
                }
                if let (Some(file), Some(line)) = (symbol.filename(), symbol.lineno()) {
                    let _ = write!(text, "\n             at {}:{line}", file.display());
                }
                functions.push(text);
            });
        }
        let mut text = format!("`{role}` panicked; its stack backtrace:");
        // The frames that called the role are the same for every panic.
        let role_type = std::any::type_name::<crate::Role<crate::Function<(), ()>>>();
        let caller = format!("<{}", role_type.split('<').next()?);
        let functions = functions.iter().take_while(|name| !name.starts_with(&caller));
        for (index, function) in functions.enumerate() {
            let _ = write!(text, "\n{index:4}: {function}");
        }
        Some(text)
    }
}

#[cfg(not(feature = "backtrace"))]
impl Frames {
    pub(super) fn are_wanted() -> bool {
        false
    }

    pub(super) fn capture() -> Self {
        Self::default()
    }

    pub(super) fn describe(&self, _: &str) -> Option<String> {
        None
    }
}
