//! A request's body, as hyper reads it.

use std::fs::File;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll, ready};

use contracts::Body;
use hyper::body::{Bytes, Frame, SizeHint};
use ipc_core::capability::{FileAt, ring};
use tokio::io::{AsyncRead, ReadBuf};

/// Bytes in one read.
const CHUNK: usize = 64 << 10;

#[derive(Debug)]
pub(crate) enum Upload {
    Bytes(Bytes),
    File { file: Arc<File>, offset: u64, length: u64 },
    Stream(Box<ring::Reader>),
}

impl Upload {
    pub(crate) const EMPTY: Self = Self::Bytes(Bytes::new());

    pub(crate) fn open(body: Option<Body>) -> io::Result<Self> {
        Ok(match body {
            None => Self::EMPTY,
            Some(Body::Inline(bytes)) => Self::Bytes(bytes.into()),
            Some(Body::File(file)) => {
                let file = File::from(file);
                Self::File { length: file.metadata()?.len(), offset: 0, file: file.into() }
            }
            Some(Body::Stream(end)) => Self::Stream(end.open()?.into()),
        })
    }

    /// A second copy, for a redirect that asks for one. A stream has none.
    pub(crate) fn again(&self) -> Option<Self> {
        match self {
            Self::Bytes(bytes) => Some(Self::Bytes(bytes.clone())),
            &Self::File { ref file, offset, length } => {
                Some(Self::File { file: file.clone(), offset, length })
            }
            Self::Stream(_) => None,
        }
    }

    /// The bytes left, if that is known.
    pub(crate) fn length(&self) -> Option<u64> {
        match self {
            Self::Bytes(bytes) => Some(bytes.len() as u64),
            Self::File { offset, length, .. } => Some(length - offset),
            Self::Stream(_) => None,
        }
    }
}

impl hyper::body::Body for Upload {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        let chunk = match self.get_mut() {
            Self::Bytes(bytes) => std::mem::take(bytes),
            Self::File { file, offset, length } => {
                let mut chunk = vec![0; (*length - *offset).min(CHUNK as u64) as usize];
                file.read_exact_at(&mut chunk, *offset)?;
                *offset += chunk.len() as u64;
                chunk.into()
            }
            Self::Stream(reader) => {
                let mut chunk = [0; CHUNK];
                let mut chunk = ReadBuf::new(&mut chunk);
                ready!(Pin::new(&mut **reader).poll_read(context, &mut chunk))?;
                Bytes::copy_from_slice(chunk.filled())
            }
        };
        Poll::Ready((!chunk.is_empty()).then(|| Ok(Frame::data(chunk))))
    }

    fn is_end_stream(&self) -> bool {
        self.length() == Some(0)
    }

    fn size_hint(&self) -> SizeHint {
        self.length().map_or_else(SizeHint::new, SizeHint::with_exact)
    }
}
