//! A rectangle of pixels in sealed memory: [`TileMut`], then [`Tile`], then [`TileView`].

use std::{fmt, io};

use super::bytes::{BytesView, Draft, SealedBytes};
use crate::wire::{DecodeError, Decoder, EncodeError, Encoder, Message};

/// The width and height of a tile in pixels, each from 1 to [`MAX_SIDE`](Self::MAX_SIDE).
///
/// A pixel is four bytes, and rows run from the top with no padding.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
pub struct TileSize {
    width: u32,
    height: u32,
}

/// A width or height is out of range.
#[derive(Debug, Clone, Copy, thiserror::Error)]
#[error("a tile's sides are 1 to {} pixels, not {}x{}", TileSize::MAX_SIDE, .0.width, .0.height)]
pub struct TileSizeError(TileSize);

impl TileSize {
    /// The longest side, at which a square tile is 16 MiB.
    pub const MAX_SIDE: u32 = 2048;

    /// The bytes in a pixel.
    pub const PIXEL: usize = 4;

    /// A size of this many pixels.
    ///
    /// # Errors
    /// If either side is zero or over [`MAX_SIDE`](Self::MAX_SIDE).
    pub const fn new(width: u32, height: u32) -> Result<Self, TileSizeError> {
        let size = Self { width, height };
        if matches!((width, height), (1..=Self::MAX_SIDE, 1..=Self::MAX_SIDE)) {
            Ok(size)
        } else {
            Err(TileSizeError(size))
        }
    }

    /// In pixels.
    pub const fn width(self) -> u32 {
        self.width
    }

    /// In pixels.
    pub const fn height(self) -> u32 {
        self.height
    }

    /// The bytes in a row.
    pub const fn stride(self) -> usize {
        self.width as usize * Self::PIXEL
    }

    /// The bytes in the tile.
    pub const fn bytes(self) -> usize {
        self.stride() * self.height as usize
    }
}

impl Message for TileSize {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        out.data(&(self.width, self.height))
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let (width, height) = input.data()?;
        Self::new(width, height).map_err(DecodeError::new)
    }
}

impl fmt::Display for TileSize {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}x{}", self.width, self.height)
    }
}

/// A tile that is being painted. It cannot leave the process until it is [sealed](Self::seal).
pub struct TileMut {
    size: TileSize,
    pixels: Draft,
}

impl TileMut {
    /// A tile of zeroes.
    pub fn new(size: TileSize) -> Self {
        Self { size, pixels: Draft::new(size.bytes()) }
    }

    /// Its width and height.
    pub fn size(&self) -> TileSize {
        self.size
    }

    /// The pixels, to paint in place.
    pub fn pixels_mut(&mut self) -> &mut [u8] {
        self.pixels.bytes_mut()
    }

    /// Gives up the right to write, for every process and for good.
    ///
    /// # Errors
    /// If the kernel refuses the seals.
    pub fn seal(self) -> io::Result<Tile> {
        Ok(Tile { size: self.size, pixels: self.pixels.seal()? })
    }
}

impl fmt::Debug for TileMut {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "TileMut({})", self.size)
    }
}

/// Pixels that nobody can change. Send it on, or [`map`](Self::map) it to read it in place.
///
/// ```
/// use ipc_core::capability::{Tile, TileMut, TileSize};
///
/// #[ipc_core::sandboxed]
/// fn paint(size: TileSize) -> std::io::Result<Tile> {
///     let mut tile = TileMut::new(size);
///     tile.pixels_mut().fill(0xff);
///     tile.seal()
/// }
///
/// fn main() -> Result<(), Box<dyn std::error::Error>> {
///     let view = paint(TileSize::new(2, 1)?)??.map()?;
///     assert_eq!(view.pixels(), [0xff; 8]);
///     Ok(())
/// }
/// ```
///
/// The child chose its [`size`](Self::size), so check that if you expect a particular one. For many frames,
/// a [`swapchain`](super::swapchain) reuses its buffers.
#[derive(Debug)]
pub struct Tile {
    size: TileSize,
    pixels: SealedBytes,
}

impl Tile {
    /// Its width and height.
    pub fn size(&self) -> TileSize {
        self.size
    }

    /// Maps the pixels for reading, and closes the descriptor.
    ///
    /// # Errors
    /// If the process has no room for the mapping.
    pub fn map(self) -> io::Result<TileView> {
        Ok(TileView { size: self.size, pixels: self.pixels.map()? })
    }
}

impl Message for Tile {
    fn encode(self, out: &mut Encoder) -> Result<(), EncodeError> {
        (self.size, self.pixels).encode(out)
    }

    fn decode(input: &mut Decoder<'_>) -> Result<Self, DecodeError> {
        let (size, pixels) = <(TileSize, SealedBytes)>::decode(input)?;
        if pixels.len() != size.bytes() {
            return Err(DecodeError::new(format!(
                "a tile of {size} has {} bytes, not {}",
                size.bytes(),
                pixels.len()
            )));
        }
        Ok(Self { size, pixels })
    }
}

/// A [`Tile`], mapped for reading.
#[derive(Debug)]
pub struct TileView {
    size: TileSize,
    pixels: BytesView,
}

impl TileView {
    /// Its width and height.
    pub fn size(&self) -> TileSize {
        self.size
    }

    /// The pixels.
    pub fn pixels(&self) -> &[u8] {
        &self.pixels
    }
}
