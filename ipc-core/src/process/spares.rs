//! Children that are confined before they are needed.

use std::num::NonZeroUsize;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;
use std::sync::mpsc::{Receiver, sync_channel};
use std::{fmt, io, thread};

use parking_lot::Mutex;

use super::{Child, Role, SpawnError, Spawner};
use crate::Start;
use crate::sys::PerProcess;

type Spawned<E> = Result<(Child, <E as Start>::Peer), SpawnError>;

/// Keeps fresh children of one role ready, so that taking one need not wait for a spawn.
///
/// ```
/// use std::num::NonZeroUsize;
///
/// use ipc_core::process::{Spares, Spawner};
/// use ipc_core::{Function, Role};
///
/// static DOUBLE: Role<Function<u32, u32>> = Role::function("double", |number| number * 2);
/// ipc_core::register!(DOUBLE);
///
/// let spares = Spares::new(&Spawner::default(), &DOUBLE, NonZeroUsize::MIN)?;
/// let (_child, double) = spares.take()?;
/// assert_eq!(double.call(21).wait()?, 42);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
///
/// A thread replaces each child that is taken. Dropping this ends the children that were not taken.
pub struct Spares<E: Start> {
    /// Neither is ever changed, so a panic cannot leave them half done.
    source: AssertUnwindSafe<Box<(Spawner, Role<E>)>>,
    count: NonZeroUsize,
    ready: PerProcess<Mutex<Receiver<Spawned<E>>>>,
}

impl<E: Start> Spares<E> {
    /// Starts filling up with `count` children.
    ///
    /// # Errors
    /// If the thread that spawns them cannot be started.
    pub fn new(spawner: &Spawner, role: &Role<E>, count: NonZeroUsize) -> io::Result<Self> {
        let source = AssertUnwindSafe(Box::new((spawner.clone(), *role)));
        let spares = Self { source, count, ready: PerProcess::new() };
        spares.ready().map(|_| spares)
    }

    /// Starts the thread, if this process has none yet.
    fn ready(&self) -> io::Result<Arc<Mutex<Receiver<Spawned<E>>>>> {
        self.ready.try_get(|| {
            // The thread itself holds one while it waits for room.
            let (ready, spares) = sync_channel(self.count.get() - 1);
            let (spawner, role) = (**self.source).clone();
            thread::Builder::new()
                .name("spares".into())
                .spawn(move || while ready.send(spawner.spawn(&role)).is_ok() {})?;
            Ok(Mutex::new(spares))
        })
    }

    /// Takes a child that has served nobody. It waits if none is ready.
    ///
    /// # Errors
    /// If the spawn of that child failed. The next call gets the result of another spawn.
    pub fn take(&self) -> Spawned<E> {
        let ready = self.ready()?;
        let spares = ready.lock();
        loop {
            let (child, endpoint) = spares.recv().map_err(io::Error::other)??;
            // A spare that was killed from outside is replaced. A role that ends by itself is not.
            if !matches!(
                child.try_wait(),
                Some(super::Exit::Signalled(_) | super::Exit::OutOfMemory)
            ) {
                return Ok((child, endpoint));
            }
        }
    }
}

impl<E: Start> fmt::Debug for Spares<E> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Spares").finish_non_exhaustive()
    }
}
