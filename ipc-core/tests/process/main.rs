//! Roles in real, sandboxed processes, and on threads.
//!
//! What needs a `main` or a whole process of its own is in the `programs` binary.

#[cfg(linux_processes)]
mod cgroup;
#[cfg(linux_processes)]
mod handshake;
mod lifetime;
#[cfg(linux_processes)]
mod lingering;
#[cfg(linux_processes)]
mod outsider;
mod pool;
mod runtimes;
mod servant;
#[cfg(linux_processes)]
mod spine;
mod success;
mod supervision;
#[path = "../support/unproved.rs"]
mod unproved;
#[cfg(linux_processes)]
mod zygote;

#[cfg(linux_processes)]
ipc_core::register!(
    cgroup::HOARDER,
    handshake::ABORTS,
    handshake::EXITS,
    handshake::JOINS_THREADS,
    handshake::LACKS_A_PATH,
    handshake::LEAVES_A_THREAD,
    handshake::PANICS,
    pool::INDEXER,
    pool::processes::COUNTER,
    lingering::LINGERER,
    servant::SERVANT,
    spine::OPENS_A_SOCKET,
    spine::OUT_OF_TURN,
    spine::PAINTER,
    success::LOSES_ANOTHER_LINK,
    zygote::KEEPS_A_TILE,
    zygote::NETWORKED,
    zygote::READER,
    zygote::THREADED,
    zygote::WITNESS,
);

#[cfg(portable_processes)]
ipc_core::register!(
    pool::INDEXER,
    pool::processes::COUNTER,
    servant::SERVANT,
    success::LOSES_ANOTHER_LINK
);
