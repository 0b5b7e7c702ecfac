//! Frames of 1 MiB, filled by one process and read by another. Every entrant keeps two in flight.
//!
//! The pool and iceoryx2 reuse their memory. A sealed frame and ipc-channel take new memory each time.

use std::collections::VecDeque;
use std::mem::MaybeUninit;

use ipc_channel::ipc::{IpcSharedMemory, channel};
use ipc_core::capability::{Tile, TileMut, TileSize, swapchain};
use ipc_core::{Protocol, Role};

use crate::host::{Bare, Forked};
use crate::race::{Race, checksum, checksum_of_fill, entrant};
use crate::timing::{Timing, together};

const BYTES: usize = 1 << 20;
const IN_FLIGHT: usize = 2;

/// The viewer copies a pooled frame out in pieces that stay in its first cache.
const PIECE: usize = 16 << 10;

#[derive(Protocol)]
pub enum Viewing {
    #[call(reply = u64)]
    Sealed(Tile),
    #[step]
    Pool(swapchain::ViewEnd),
    /// Reads that many frames from the pool, each filled with its number.
    #[call]
    Frames(u32),
}

pub static VIEWER: Role<viewing::Server> = Role::new("viewer", |mut link| {
    use viewing::server::InOpen;
    let (mut viewer, mut piece) = (None, [0; PIECE]);
    loop {
        match link.recv()? {
            InOpen::Sealed(tile, reply) => reply.send(checksum(tile.map()?.pixels()))?,
            InOpen::Pool(end) => viewer = Some(end.open()?),
            InOpen::Frames(count, reply) => {
                for number in 0..count {
                    let frame = viewer.as_mut().ok_or("no pool")?.recv()?;
                    let sums = (0..BYTES).step_by(PIECE).map(|offset| {
                        frame.copy_to(offset, &mut piece);
                        checksum(&piece)
                    });
                    assert_eq!(
                        sums.fold(0, u64::wrapping_add),
                        checksum_of_fill(number as u8, BYTES)
                    );
                }
                reply.send(())?;
            }
        }
    }
});

pub fn races() -> Vec<Race> {
    vec![Race {
        name: "1 MiB frame",
        entrants: vec![
            entrant("ipc-core pool", pooled),
            entrant("ipc-core sealed", sealed),
            entrant("ipc-channel", with_ipc_channel),
            entrant("iceoryx2", with_iceoryx),
            entrant("reused buffer", bare),
        ],
        targets: vec![
            ("ipc-core pool", "ipc-channel", 10.0),
            ("ipc-core sealed", "ipc-channel", 1.0),
        ],
    }]
}

fn size() -> TileSize {
    TileSize::new(512, 512).unwrap()
}

fn pooled() -> Timing {
    let (_child, link) = VIEWER.spawn().unwrap();
    let (mut painter, end) = swapchain::pair(size(), IN_FLIGHT).unwrap();
    link.pool(end).unwrap();
    together(2000, |count| {
        let done = link.frames(count);
        for number in 0..count {
            let mut canvas = painter.acquire().unwrap();
            canvas.pixels_mut().fill(number as u8);
            canvas.present(&[size().into()]).unwrap();
        }
        done.wait().unwrap();
    })
}

/// `send` sends a frame filled with that byte, and `receipt` waits for its checksum.
fn windowed<T>(frames: u32, send: impl Fn(u8) -> T, receipt: impl Fn(T) -> u64) -> Timing {
    let check = |(byte, sent)| assert_eq!(receipt(sent), checksum_of_fill(byte, BYTES));
    together(frames, |count| {
        let mut window = VecDeque::new();
        for number in 0..count {
            if window.len() == IN_FLIGHT {
                window.pop_front().into_iter().for_each(check);
            }
            let byte = number as u8 | 1;
            window.push_back((byte, send(byte)));
        }
        window.into_iter().for_each(check);
    })
}

fn sealed() -> Timing {
    let (_child, link) = VIEWER.spawn().unwrap();
    let send = |byte| {
        let mut tile = TileMut::new(size());
        tile.pixels_mut().fill(byte);
        link.sealed(tile.seal().unwrap())
    };
    windowed(200, send, |pending| pending.wait().unwrap())
}

fn with_ipc_channel() -> Timing {
    let ((show, shown), (answer, answered)) =
        (channel::<IpcSharedMemory>().unwrap(), channel().unwrap());
    let _peer = Forked::run(|| {
        loop {
            answer.send(checksum(&shown.recv().unwrap())).unwrap()
        }
    });
    windowed(
        200,
        |byte| show.send(IpcSharedMemory::from_byte(byte, BYTES)).unwrap(),
        |()| answered.recv().unwrap(),
    )
}

fn with_iceoryx() -> Timing {
    crate::iceoryx::with_peer::<BYTES, 8>(
        IN_FLIGHT,
        |frame, answer| _ = answer.write_copy_of_slice(&checksum(frame).to_ne_bytes()),
        |ports| {
            windowed(
                2000,
                |byte| ports.send(|frame| frame.fill(MaybeUninit::new(byte))),
                |()| ports.receive(|&sum| u64::from_ne_bytes(sum)),
            )
        },
    )
}

fn bare() -> Timing {
    Bare::new(IN_FLIGHT * BYTES).pipeline(
        IN_FLIGHT as u64,
        |number, frame| frame.fill(number as u8),
        |number, frame| assert_eq!(checksum(frame), checksum_of_fill(number as u8, BYTES)),
        2000,
    )
}
