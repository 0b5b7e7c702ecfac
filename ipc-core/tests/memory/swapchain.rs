//! A pool's buffers go round between two processes.

use std::time::Duration;

use ipc_core::capability::TileSize;
use ipc_core::capability::swapchain::{self, Frame, Painter, Rect, ViewEnd};
use ipc_core::process::{Child, Exit};
use ipc_core::sandbox::Syscall;
use ipc_core::{Endpoint, Error, LinkSet, Protocol, Result, Role};
use tokio::time::timeout;

use crate::harness::*;
use crate::sealed::assert_unchangeable;

/// Enough to go round each buffer many times.
const FRAMES: u64 = 200;

const BUFFERS: usize = 3;

#[derive(Protocol)]
pub(crate) enum Animate {
    /// Makes a pool, and then paints this many frames in it.
    #[call(reply = ViewEnd)]
    Paint(u64),
    /// Answers once it has checked this many frames.
    #[call]
    View(ViewEnd, u64),
}

/// It dies if it makes or maps shared memory once its pool is open.
pub(crate) static ANIMATOR: Role<animate::Server> =
    Role::new("animator", |mut link: animate::Server| {
        // musl's allocator maps memory even for small blocks.
        let calls = [Syscall::mmap, Syscall::memfd_create, Syscall::socketpair];
        let forbid_new_memory = || forbid(&calls[usize::from(cfg!(target_env = "musl"))..]);
        match link.recv()? {
            animate::server::InOpen::Paint(frames, reply) => {
                let (mut painter, view_end) = swapchain::pair(screen_size(), BUFFERS)?;
                reply.send(view_end)?;
                forbid_new_memory();
                (0..frames).try_for_each(|frame| paint(painter.acquire()?, frame))?;
            }
            animate::server::InOpen::View(view_end, frames, reply) => {
                let (mut viewer, mut screen) = (view_end.open()?, Screen::new());
                forbid_new_memory();
                (0..frames).try_for_each(|_| viewer.recv().map(|frame| screen.show(&frame)))?;
                reply.send(())?;
            }
        }
        Ok(())
    })
    .policy(may_add_a_filter);

fn screen_size() -> TileSize {
    size(24, 16)
}

fn damage(frame: u64) -> Vec<Rect> {
    let (mut random, size) = (fastrand::Rng::with_seed(frame), screen_size());
    let rect = |_| {
        let (x, y) = (random.u32(..=size.width()), random.u32(..=size.height()));
        Rect {
            x,
            y,
            width: random.u32(..=size.width() - x),
            height: random.u32(..=size.height() - y),
        }
    };
    (0..frame % 4).map(rect).collect()
}

fn pixels(frame: u64) -> Vec<u8> {
    noise(frame, screen_size().bytes())
}

fn paint(mut canvas: swapchain::Canvas<'_>, frame: u64) -> Result<()> {
    canvas.pixels_mut().copy_from_slice(&pixels(frame));
    canvas.present(&damage(frame))
}

fn contents(frame: &Frame) -> Vec<u8> {
    let mut bytes = vec![0; frame.size().bytes()];
    frame.copy_to(0, &mut bytes);
    bytes
}

/// Checks that frames come in order, and that each changes exactly its damage.
struct Screen {
    shown: Vec<u8>,
    frames: u64,
}

impl Screen {
    fn new() -> Self {
        Self { shown: vec![0; screen_size().bytes()], frames: 0 }
    }

    fn show(&mut self, frame: &Frame) {
        let (painted, before) = (pixels(self.frames), self.shown.clone());
        assert_eq!(frame.damage(), damage(self.frames));
        frame.copy_damage_to(&mut self.shown);
        for (index, &byte) in self.shown.iter().enumerate() {
            let (pixel, width) = ((index / TileSize::PIXEL) as u32, frame.size().width());
            let is_damaged = frame.damage().iter().any(|rect| {
                (rect.x..rect.x + rect.width).contains(&(pixel % width))
                    && (rect.y..rect.y + rect.height).contains(&(pixel / width))
            });
            assert_eq!(byte, if is_damaged { painted[index] } else { before[index] });
        }
        self.frames += 1;
    }
}

fn remote_painter(frames: u64) -> (Child, ViewEnd) {
    let (child, animator) = ANIMATOR.spawn().unwrap();
    (child, animator.paint(frames).wait().unwrap())
}

fn assert_all_buffers_held(painter: &mut Painter) {
    assert!(matches!(painter.acquire_timeout(Duration::ZERO), Err(Error::TimedOut)));
}

#[test]
fn frames_pass_between_two_children_that_can_make_no_new_memory() {
    let (painter, view_end) = remote_painter(FRAMES);
    let (viewer, link) = ANIMATOR.spawn().unwrap();
    link.view(view_end, FRAMES).wait_timeout(GUARD).unwrap();
    assert_eq!((painter.wait(), viewer.wait()), (Exit::Success, Exit::Success));
}

#[test]
fn a_held_frame_never_changes_whatever_the_order_of_release() {
    let (_child, view_end) = remote_painter(u64::MAX);
    let (mut viewer, mut random) = (view_end.open().unwrap(), fastrand::Rng::with_seed(3));
    let mut held = Vec::new();
    for number in 0..FRAMES {
        held.push((number, viewer.recv_timeout(GUARD).unwrap()));
        if held.len() == BUFFERS {
            let (number, frame) = held.swap_remove(random.usize(..BUFFERS));
            assert_eq!(contents(&frame), pixels(number));
            frame.release();
        }
    }
}

#[test]
fn a_painter_waits_until_a_buffer_is_released_and_gets_that_one() {
    let (mut painter, view_end) = swapchain::pair(screen_size(), BUFFERS).unwrap();
    let mut viewer = view_end.open().unwrap();
    // A canvas that is dropped costs no buffer, and shows nothing.
    drop(painter.acquire().unwrap());
    assert!(viewer.try_recv().unwrap().is_none());

    let [_first, second, _third] = [0, 1, 2].map(|frame| {
        paint(painter.acquire_timeout(GUARD).unwrap(), frame).unwrap();
        viewer.recv().unwrap()
    });
    assert_all_buffers_held(&mut painter);
    assert!(matches!(viewer.recv_timeout(BRIEF), Err(Error::TimedOut)));

    second.release();
    let mut canvas = painter.acquire_timeout(GUARD).unwrap();
    assert_eq!(canvas.pixels_mut(), pixels(1));
    canvas.present(&[]).unwrap();
    assert_all_buffers_held(&mut painter);
}

#[test]
fn the_last_frames_outlive_their_painter() {
    let (child, view_end) = remote_painter(BUFFERS as u64);
    assert_eq!(child.wait(), Exit::Success);
    let (mut viewer, mut screen) = (view_end.open().unwrap(), Screen::new());
    (0..BUFFERS).for_each(|_| screen.show(&viewer.recv_timeout(GUARD).unwrap()));
    assert!(matches!(viewer.recv_timeout(GUARD), Err(Error::Closed)));
}

#[test]
fn dropping_a_painter_withdraws_no_frame() {
    let (mut painter, view_end) = swapchain::pair(screen_size(), BUFFERS).unwrap();
    let mut viewer = view_end.open().unwrap();
    paint(painter.acquire().unwrap(), 0).unwrap();
    drop(painter);
    assert_eq!(contents(&viewer.recv_timeout(GUARD).unwrap()), pixels(0));
}

#[test]
fn a_killed_painter_closes_the_pool_and_its_frames_stay_readable() {
    let (child, view_end) = remote_painter(u64::MAX);
    let mut viewer = view_end.open().unwrap();
    let held = [(); BUFFERS].map(|()| viewer.recv_timeout(GUARD).unwrap());
    child.kill();
    assert!(matches!(viewer.recv_timeout(GUARD), Err(Error::Closed)));
    assert_eq!(contents(&held[2]), pixels(2));
}

#[test]
fn a_killed_viewer_fails_a_waiting_painter() {
    let (mut painter, view_end) = swapchain::pair(screen_size(), BUFFERS).unwrap();
    let (child, link) = ANIMATOR.spawn().unwrap();
    let _viewing = link.view(view_end, u64::MAX);
    for frame in 0..FRAMES {
        paint(painter.acquire_timeout(GUARD).unwrap(), frame).unwrap();
    }
    child.kill();
    let error = (FRAMES..).try_for_each(|frame| paint(painter.acquire_timeout(GUARD)?, frame));
    assert!(matches!(error, Err(Error::Closed)), "{error:?}");
}

#[test]
fn one_thread_views_several_pools_in_a_link_set() {
    let mut set = LinkSet::new().unwrap();
    let mut pools = [0, 1].map(|key: usize| {
        let (child, view_end) = remote_painter(FRAMES);
        let viewer = view_end.open().unwrap();
        set.insert(key, &viewer).unwrap();
        (child, viewer, Screen::new())
    });
    let mut open = pools.len();
    while open > 0 {
        let (_, viewer, screen) = &mut pools[set.wait_timeout(GUARD).unwrap().unwrap()];
        match viewer.try_recv() {
            Ok(frame) => screen.show(&frame.unwrap()),
            Err(Error::Closed) if screen.frames == FRAMES => open -= 1,
            Err(error) => panic!("{error} after {} frames", screen.frames),
        }
    }
}

#[tokio::test]
async fn both_sides_work_under_tokio() {
    let viewing = async {
        let (_child, view_end) = remote_painter(FRAMES);
        let (mut viewer, mut screen) = (view_end.open()?, Screen::new());
        while screen.frames < FRAMES {
            viewer.readable().await?;
            screen.show(&viewer.try_recv()?.unwrap());
        }
        Result::<()>::Ok(())
    };
    let painting = async {
        let (mut painter, view_end) = swapchain::pair(screen_size(), BUFFERS)?;
        let (_child, link) = ANIMATOR.spawn().unwrap();
        let checked = link.view(view_end, FRAMES);
        for frame in 0..FRAMES {
            paint(painter.acquire_async().await?, frame)?;
        }
        checked.await
    };
    timeout(GUARD, async { tokio::try_join!(viewing, painting) }).await.unwrap().unwrap();
}

#[test]
fn a_viewer_cannot_write_the_pool() {
    let (_child, view_end) = remote_painter(u64::MAX);
    assert_unchangeable(&recast!(view_end => PoolParts(_, _, Bare(memory), _, _) => memory));
}

#[test]
#[should_panic = "the range is outside the frame"]
fn a_frame_gives_no_access_to_the_next_buffer() {
    let (mut painter, view_end) = swapchain::pair(size(1, 1), 2).unwrap();
    painter.acquire().unwrap().present(&[]).unwrap();
    view_end.open().unwrap().recv().unwrap().copy_to(1, &mut [0; TileSize::PIXEL]);
}
