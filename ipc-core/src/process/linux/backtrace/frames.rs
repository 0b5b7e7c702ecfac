//! Writes frames in a child, and names them in its parent.

use std::collections::BTreeMap;
use std::fmt::Write;
use std::os::unix::ffi::OsStrExt;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicBool, Ordering};
use std::{iter, ptr};

use parking_lot::Mutex;
use zerocopy::{FromBytes, Immutable, IntoBytes};

use super::{Frames, MAX_FRAME_BYTES};
use crate::Untrusted;
use crate::sys::PerProcess;
use crate::sys::module::Module;
use crate::sys::unwind::{self, Place};

/// The most frames in one report.
const MAX_FRAMES: usize = 128;

/// Bytes sent of a library's or a symbol's name.
const MAX_NAME: usize = 256;

/// The start of a frame. The two names follow, and are empty for the module that holds this crate.
#[derive(FromBytes, IntoBytes, Immutable)]
#[repr(C)]
struct FrameHeader {
    offset: u32,
    library_length: u16,
    symbol_length: u16,
}

/// Set in a child whose parent wants frames. A signal handler could not look it up.
static OWN_MODULE: OnceLock<Option<Module>> = OnceLock::new();

/// Whether this process would show the frames of its own panic.
pub(in crate::process::platform) fn are_wanted() -> bool {
    std::env::var_os("RUST_BACKTRACE").is_some_and(|value| value != "0")
}

/// Until this is called, a child has no frames to write.
pub(in crate::process::platform) fn enable() {
    OWN_MODULE.get_or_init(Module::own);
}

/// Writes this thread's frames, from the `interrupted` instruction on if this is a signal handler.
/// Each goes out as it is found, since a damaged stack can end the walk with another crash.
pub(in crate::process::platform) fn write_frames(
    interrupted: Option<usize>,
    mut write: impl FnMut(&[u8]),
) {
    let Some(Some(own)) = OWN_MODULE.get() else { return };
    let mut length = 0;
    let mut send = |Place { library, offset, symbol }: Place<'_>| {
        let [library, symbol] = [library, symbol].map(|it| &it[..it.len().min(MAX_NAME)]);
        let header = FrameHeader {
            offset: offset as u32,
            library_length: library.len() as u16,
            symbol_length: symbol.len() as u16,
        };
        let pieces = [header.as_bytes(), library, symbol];
        length += pieces.iter().map(|piece| piece.len()).sum::<usize>();
        let fits = length <= MAX_FRAME_BYTES;
        pieces.into_iter().filter(|piece| fits && !piece.is_empty()).for_each(&mut write);
        fits
    };
    let mut count = 0;
    unwind::walk(interrupted, |address| {
        let fits = match own.holds(address) {
            true => send(Place { library: b"", offset: address - own.base, symbol: b"" }),
            false => unwind::with_place(address, &mut send).unwrap_or(true),
        };
        count += 1;
        fits && count < MAX_FRAMES
    });
}

fn places(Frames(bytes): &Frames) -> impl Iterator<Item = Place<'_>> {
    let mut bytes = &bytes[..];
    let next = move || {
        let (header, rest) = FrameHeader::read_from_prefix(bytes).ok()?;
        let (library, rest) = rest.split_at_checked(header.library_length.into())?;
        let (symbol, rest) = rest.split_at_checked(header.symbol_length.into())?;
        bytes = rest;
        Some(Place { library, offset: header.offset as usize, symbol })
    };
    iter::from_fn(next).take(MAX_FRAMES)
}

/// The text of each function in `frames`, down to the role's own.
///
/// A `fork` that was made in the middle of this looks up no names, since it has the locks of the loader
/// and of the `backtrace` crate as they were.
pub(super) fn functions(frames: &Frames) -> Vec<String> {
    static TURN: PerProcess<Mutex<()>> = PerProcess::new();
    static IS_NAMING: AtomicBool = AtomicBool::new(false);
    let turn = TURN.get(Mutex::default);
    let _turn = turn.lock();
    if IS_NAMING.swap(true, Ordering::SeqCst) {
        return functions_in(frames, None, &[]);
    }
    let functions = functions_in(frames, Module::own().as_ref(), &Module::all());
    IS_NAMING.store(false, Ordering::SeqCst);
    functions
}

fn functions_in(frames: &Frames, own: Option<&Module>, modules: &[Module]) -> Vec<String> {
    let module_named = |name: &[u8]| {
        let is_it = |module: &&Module| {
            let file = module.library.as_ref().and_then(|path| path.file_name());
            file.is_some_and(|file| file.as_bytes() == name)
        };
        if name.is_empty() { own } else { modules.iter().find(is_it) }
    };
    // One library at a time, since only a few stay parsed and a child could alternate among more.
    let mut places: Vec<_> = places(frames).enumerate().collect();
    places.sort_by_key(|(_, place)| place.library);
    let named =
        places.iter().map(|(index, it)| (index, functions_at(it, module_named(it.library))));
    let mut functions: Vec<_> = named.collect::<BTreeMap<_, _>>().into_values().flatten().collect();
    // std marks where the machinery of panicking ends.
    let mark = functions.iter().rposition(|it| it.contains("__rust_end_short_backtrace"));
    functions.drain(..mark.map_or(0, |mark| mark + 1));
    // The frames that called the role are the same every time.
    let role_type = std::any::type_name::<crate::Role<crate::Function<(), ()>>>();
    let caller = format!("{}<", role_type.split('<').next().unwrap_or(role_type));
    // Its method of a trait starts with a `<`, and may have been inlined.
    let is_the_roles = |name: &String| !name.trim_start_matches('<').starts_with(&caller);
    functions.into_iter().take_while(is_the_roles).collect()
}

/// One frame is several functions where they were inlined. `module` is this process's copy.
fn functions_at(place: &Place<'_>, module: Option<&Module>) -> Vec<String> {
    let library = match place.library {
        [] => String::new(),
        name => format!(" ({}+{:#x})", Untrusted::from(name), place.offset),
    };
    let mut functions = Vec::new();
    let address = module.and_then(|module| {
        module.base.checked_add(place.offset).filter(|&address| module.holds(address))
    });
    if let Some(address) = address {
        backtrace::resolve(ptr::without_provenance_mut(address), |symbol| {
            let Some(name) = symbol.name() else { return };
            let mut text = format!("{name:#}{library}");
            if let (Some(file), Some(line)) = (symbol.filename(), symbol.lineno()) {
                let _ = write!(text, "\n             at {}:{line}", file.display());
            }
            functions.push(text);
        });
    }
    if functions.is_empty() {
        let symbol = if place.symbol.is_empty() { b"<unknown>" } else { place.symbol };
        functions.push(format!("{}{library}", Untrusted::from(symbol)));
    }
    functions
}
