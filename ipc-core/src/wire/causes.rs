//! Errors that cross a link as the text of their chain of causes.
//!
//! An `io::Error` anywhere in the chain arrives as an `io::Error`, with its kind. The chain's other
//! errors keep only their text, which is [`Untrusted`].

use std::error::Error;
use std::io::{self, ErrorKind};
use std::{fmt, iter};

use serde::{Deserialize, Serialize};

use super::{DecodeError, Decoder, EncodeError, Encoder, Message, Shape};
use crate::Untrusted;

/// The most errors in one chain. The limit ends a chain that loops, and bounds the recursion that
/// drops one.
const MAX_CHAIN: usize = 64;

/// A kind is sent as its index in this list, so add only at the end. An unlisted kind arrives as
/// `Other`.
const KINDS: [ErrorKind; 39] = {
    use ErrorKind::*;
    [
        Other,
        NotFound,
        PermissionDenied,
        ConnectionRefused,
        ConnectionReset,
        HostUnreachable,
        NetworkUnreachable,
        ConnectionAborted,
        NotConnected,
        AddrInUse,
        AddrNotAvailable,
        NetworkDown,
        BrokenPipe,
        AlreadyExists,
        WouldBlock,
        NotADirectory,
        IsADirectory,
        DirectoryNotEmpty,
        ReadOnlyFilesystem,
        StaleNetworkFileHandle,
        InvalidInput,
        InvalidData,
        TimedOut,
        WriteZero,
        StorageFull,
        NotSeekable,
        QuotaExceeded,
        FileTooLarge,
        ResourceBusy,
        ExecutableFileBusy,
        Deadlock,
        CrossesDevices,
        TooManyLinks,
        InvalidFilename,
        ArgumentListTooLong,
        Interrupted,
        Unsupported,
        UnexpectedEof,
        OutOfMemory,
    ]
};

type Boxed = Box<dyn Error + Send + Sync>;

/// One error of a chain, without its source.
#[derive(Serialize, Deserialize)]
enum Cause {
    Text(Untrusted),
    Io { kind: u8, text: Untrusted },
    Os(i32),
}

impl Cause {
    fn of(error: &(dyn Error + 'static)) -> Self {
        let Some(io) = error.downcast_ref::<io::Error>() else { return Self::Text(text_of(error)) };
        if let Some(code) = io.raw_os_error() {
            return Self::Os(code);
        }
        let kind = KINDS.iter().position(|&kind| kind == io.kind()).unwrap_or(0) as u8;
        Self::Io { kind, text: io.get_ref().map_or_else(|| text_of(io), |inner| text_of(inner)) }
    }

    fn into_error<E: From<RemoteError> + From<io::Error>>(self, source: Option<Boxed>) -> E {
        match self {
            Self::Text(text) => RemoteError { text, source }.into(),
            Self::Os(code) => io::Error::from_raw_os_error(code).into(),
            Self::Io { kind, text } => {
                let kind = KINDS.get(usize::from(kind)).copied().unwrap_or(ErrorKind::Other);
                io::Error::new(kind, RemoteError { text, source }).into()
            }
        }
    }
}

/// An error from another process, as its text and that of its causes.
///
/// A `#[sandboxed]` function's caller gets it in place of an error that cannot be rebuilt.
///
/// ```
/// #[ipc_core::sandboxed]
/// fn parse(text: &str) -> Result<u8, std::num::ParseIntError> {
///     text.parse()
/// }
///
/// # fn main() {
/// let error: ipc_core::RemoteError = parse("300").unwrap().unwrap_err();
/// assert_eq!(error.to_string(), "number too large to fit in target type");
/// # }
/// ```
///
/// The text is shown with its control characters escaped. An `io::Error` among the causes keeps its kind.
pub struct RemoteError {
    text: Untrusted,
    source: Option<Boxed>,
}

impl RemoteError {
    pub(crate) fn of(error: &(dyn Error + 'static)) -> Self {
        let causes: Vec<_> = chain(error).skip(1).map(Cause::of).collect();
        Self { text: text_of(error), source: join(causes) }
    }
}

impl Message for RemoteError {
    fn __shape(of: &mut Shape) {
        shape(of);
    }

    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        encode(&self, out)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        decode::<Boxed>(input).map(|error| Self::of(&*error))
    }
}

impl fmt::Display for RemoteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}

/// `main` prints a `Box<dyn Error>` in this form, so it shows the causes.
impl fmt::Debug for RemoteError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&with_causes(self))
    }
}

impl Error for RemoteError {
    fn source(&self) -> Option<&(dyn Error + 'static)> {
        self.source.as_deref().map(|source| source as _)
    }
}

/// An error that has already crossed a link must not be escaped a second time.
fn text_of(error: &(dyn Error + 'static)) -> Untrusted {
    match error.downcast_ref::<RemoteError>() {
        Some(remote) => remote.text.clone(),
        None => error.to_string().into(),
    }
}

/// Makes each cause the source of the one before.
fn join(causes: impl IntoIterator<Item = Cause, IntoIter: DoubleEndedIterator>) -> Option<Boxed> {
    causes.into_iter().rfold(None, |source, cause| Some(cause.into_error(source)))
}

fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    iter::successors(Some(error), |&error| error.source()).take(MAX_CHAIN)
}

/// The error and its causes on one line. A cause that the line already ends with is not repeated.
pub(crate) fn with_causes(error: &(dyn Error + 'static)) -> String {
    let texts = chain(error).map(ToString::to_string);
    let join = |line: String, cause: String| {
        if line.ends_with(&cause) { line } else { format!("{line}: {cause}") }
    };
    texts.reduce(join).unwrap_or_default()
}

pub(super) fn encode(error: &(dyn Error + 'static), out: &mut Encoder) -> Result<(), EncodeError> {
    out.compact(&chain(error).map(Cause::of).collect::<Vec<_>>())
}

/// All error types have the same shape, since they are encoded in the same way.
pub(super) fn shape(shape: &mut Shape) {
    shape.kind("error");
}

pub(super) fn decode<E: From<RemoteError> + From<io::Error>>(
    input: &mut Decoder<'_>,
) -> Result<E, DecodeError> {
    let length = input.compact()?;
    if length > MAX_CHAIN {
        return Err(DecodeError::new(format!("an error has over {MAX_CHAIN} causes")));
    }
    let causes = (0..length).map(|_| input.compact()).collect::<Result<Vec<Cause>, _>>()?;
    let mut causes = causes.into_iter();
    let head = causes.next().ok_or_else(|| DecodeError::new("an error is empty"))?;
    Ok(head.into_error(join(causes)))
}

/// It keeps its kind, its OS error code, and the text of its causes.
impl Message for io::Error {
    fn __shape(of: &mut Shape) {
        shape(of);
    }

    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        encode(&self, out)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let error = decode::<Boxed>(input)?.downcast();
        error.map(|error| *error).map_err(|_| DecodeError::new("an I/O error has no kind"))
    }
}

macro_rules! boxed {
    ($($type:ty),*) => {$(
        /// It keeps the text of its causes. Only an `io::Error` among them can still be downcast.
        impl Message for Box<$type> {
            fn __shape(of: &mut Shape) {
                shape(of);
            }

            fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
                encode(&*self, out)
            }

            fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
                decode(input).map(|error: Boxed| error as _)
            }
        }
    )*};
}

boxed!(dyn Error, dyn Error + Send, dyn Error + Send + Sync);
