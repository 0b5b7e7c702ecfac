//! Roles in real, sandboxed processes, and on threads.
//!
//! What needs a `main` or a whole process of its own is in the `programs` binary.

#[cfg(feature = "multi-process")]
mod cgroup;
#[cfg(feature = "multi-process")]
mod handshake;
mod lifetime;
#[cfg(feature = "multi-process")]
mod outsider;
mod pool;
mod runtimes;
mod servant;
#[cfg(feature = "multi-process")]
mod spine;
mod success;
mod supervision;
#[cfg(feature = "multi-process")]
mod zygote;

#[cfg(feature = "multi-process")]
ipc_core::test_roles!(
    cgroup::HOARDER,
    handshake::ABORTS,
    handshake::EXITS,
    handshake::JOINS_THREADS,
    handshake::LACKS_A_PATH,
    handshake::LEAVES_A_THREAD,
    handshake::PANICS,
    pool::INDEXER,
    pool::processes::COUNTER,
    pool::processes::LINGERER,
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
