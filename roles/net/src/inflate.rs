//! Undoes gzip and deflate, with the endings that real servers give them.
//!
//! A checksum may be missing, and anything may follow it. The data may also stop where its sender
//! flushed. Data that stops anywhere else, or that disagrees with its checksum, is an error.

use std::io::{self, ErrorKind};

use adler2::Adler32;
use flate2::{Crc, Decompress, FlushDecompress, Status};
use futures_util::Stream;
use hyper::body::Bytes;
use tokio::io::{AsyncBufReadExt, AsyncReadExt};

use crate::download::{CHUNK, Source};

const GZIP_MAGIC: [u8; 2] = [0x1f, 0x8b];

/// The empty block with which an encoder flushes.
const FLUSH_MARK: u32 = 0x0000_ffff;

/// What surrounds deflated data.
#[derive(Clone, Copy)]
pub(crate) enum Wrapper {
    Gzip,
    Zlib,
    Bare,
}

pub(crate) fn inflate(source: Source, wrapper: Wrapper) -> impl Stream<Item = io::Result<Bytes>> {
    let inflater = Inflater { source, wrapper, member: None, has_begun: false };
    futures_util::stream::try_unfold(inflater, |mut inflater| async {
        Ok(inflater.next().await?.map(|chunk| (chunk.into(), inflater)))
    })
}

struct Inflater {
    source: Source,
    wrapper: Wrapper,
    member: Option<Member>,
    has_begun: bool,
}

/// One deflated stream. Gzip can have several in a row.
struct Member {
    state: Decompress,
    checksum: Checksum,
    /// The last four bytes that it took.
    tail: u32,
    /// Whether it may have more output without more input.
    may_have_more: bool,
}

enum Checksum {
    Crc(Crc),
    Adler(Adler32),
    Absent,
}

impl Inflater {
    async fn next(&mut self) -> io::Result<Option<Vec<u8>>> {
        let mut output = Vec::with_capacity(CHUNK);
        while output.is_empty() {
            if self.member.is_none() {
                self.member = self.read_header().await?.map(Member::new);
            }
            let Some(member) = &mut self.member else {
                // Reading on shows whether the response is shorter than its declared length.
                return tokio::io::copy_buf(&mut self.source, &mut tokio::io::sink())
                    .await
                    .map(|_| None);
            };
            let input = if member.may_have_more { &[] } else { self.source.fill_buf().await? };
            match (input.is_empty() && !member.may_have_more, member.tail) {
                (true, FLUSH_MARK) => return Ok(None),
                (true, _) => return Err(ErrorKind::UnexpectedEof.into()),
                (false, _) => {}
            }
            let (taken, status) = member.inflate(input, &mut output)?;
            self.source.consume(taken);
            if status == Status::StreamEnd {
                let expected = member.checksum.trailer();
                if !expected.starts_with(&self.read_up_to(expected.len()).await?) {
                    return Err(io::Error::other("its checksum is wrong"));
                }
                self.member = None;
            }
        }
        Ok(Some(output))
    }

    /// Gives `None` if no member follows.
    async fn read_header(&mut self) -> io::Result<Option<Checksum>> {
        let is_first = !std::mem::replace(&mut self.has_begun, true);
        match (self.wrapper, is_first) {
            (Wrapper::Gzip, _) => match self.read_up_to(GZIP_MAGIC.len()).await? {
                magic if magic == GZIP_MAGIC => self.skip_gzip_header().await.map(Some),
                _ if is_first => Err(io::Error::other("it does not start as gzip does")),
                _ => Ok(None),
            },
            (Wrapper::Zlib, true) => {
                self.source.read_u16().await?;
                Ok(Some(Checksum::Adler(Adler32::new())))
            }
            (Wrapper::Bare, true) => Ok(Some(Checksum::Absent)),
            (Wrapper::Zlib | Wrapper::Bare, false) => Ok(None),
        }
    }

    /// RFC 1952, 2.3, from after the magic number.
    async fn skip_gzip_header(&mut self) -> io::Result<Checksum> {
        const HAS_CRC: u8 = 2;
        const HAS_EXTRA: u8 = 4;
        const HAS_TEXTS: [u8; 2] = [8, 16];
        let mut fixed = [0; 8];
        self.source.read_exact(&mut fixed).await?;
        let has = |flag| fixed[1] & flag != 0;
        if has(HAS_EXTRA) {
            let length = self.source.read_u16_le().await?;
            self.read_up_to(length.into()).await?;
        }
        for _ in HAS_TEXTS.into_iter().filter(|&flag| has(flag)) {
            self.skip_text().await?;
        }
        if has(HAS_CRC) {
            self.source.read_u16().await?;
        }
        Ok(Checksum::Crc(Crc::new()))
    }

    /// Skips past a zero byte, keeping nothing: a name can be of any length.
    async fn skip_text(&mut self) -> io::Result<()> {
        loop {
            let input = self.source.fill_buf().await?;
            let (length, has_ended) = match std::ffi::CStr::from_bytes_until_nul(input) {
                Ok(text) => (text.count_bytes() + 1, true),
                Err(_) => (input.len(), input.is_empty()),
            };
            self.source.consume(length);
            if has_ended {
                return Ok(());
            }
        }
    }

    async fn read_up_to(&mut self, count: usize) -> io::Result<Vec<u8>> {
        let mut bytes = Vec::new();
        (&mut self.source).take(count as u64).read_to_end(&mut bytes).await.map(|_| bytes)
    }
}

impl Member {
    fn new(checksum: Checksum) -> Self {
        Self { state: Decompress::new(false), checksum, tail: u32::MAX, may_have_more: false }
    }

    /// Fills the empty `output`, and gives the bytes of `input` that it took.
    fn inflate(&mut self, input: &[u8], output: &mut Vec<u8>) -> io::Result<(usize, Status)> {
        let before = self.state.total_in();
        let status = self.state.decompress_vec(input, output, FlushDecompress::None)?;
        let taken = (self.state.total_in() - before) as usize;
        for &byte in &input[taken.saturating_sub(4)..taken] {
            self.tail = self.tail << 8 | u32::from(byte);
        }
        self.may_have_more = !output.is_empty();
        match &mut self.checksum {
            Checksum::Crc(crc) => crc.update(output),
            Checksum::Adler(adler) => adler.write_slice(output),
            Checksum::Absent => {}
        }
        Ok((taken, status))
    }
}

impl Checksum {
    fn trailer(&self) -> Vec<u8> {
        match self {
            Self::Crc(crc) => [crc.sum(), crc.amount()].map(u32::to_le_bytes).concat(),
            Self::Adler(adler) => adler.checksum().to_be_bytes().into(),
            Self::Absent => Vec::new(),
        }
    }
}
