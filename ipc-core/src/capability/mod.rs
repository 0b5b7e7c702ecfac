//! Authority as values: files, sockets and shared memory that move in messages.
//!
//! A capability is not `Clone`, and sending it gives it up. The receiver checks it by asking the
//! kernel, and one that is not what its type says is a [`Violation`](crate::Violation).
//!
//! Besides the types here, these cross a link in the same way: [`Unconnected`](crate::Unconnected)
//! endpoints, and std's `File`, `TcpStream`, `TcpListener`, `UdpSocket`, `UnixStream`, `UnixListener`,
//! `PipeReader` and `PipeWriter`. To add a kind, implement [`Message`](crate::Message).

mod bytes;
pub(crate) mod directory;
mod file;
mod plain_file;
pub mod ring;
mod stream;
pub mod swapchain;
mod tile;

pub use bytes::{BytesView, SealedBytes};
pub use directory::{ReadDir, WriteDir};
pub use file::{ReadFile, ReadWriteFile, WriteFile};
pub use tile::{Tile, TileMut, TileSize, TileSizeError, TileView};

pub use crate::sys::file::expect;
pub use crate::sys::{Access, FileAt, Kind};
