//! Roles in real, sandboxed processes, and on threads.
//!
//! What needs a `main` or a whole process of its own is in the `programs` binary.

#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
mod cgroup;
#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
mod handshake;
mod lifetime;
#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
mod lingering;
#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
mod outsider;
mod pool;
mod runtimes;
mod servant;
#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
mod spine;
mod success;
mod supervision;
#[path = "../support/unproved.rs"]
mod unproved;
#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
mod zygote;

#[cfg(all(feature = "multi-process", target_os = "linux", not(ipc_core_portable)))]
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

#[cfg(all(feature = "multi-process", any(not(target_os = "linux"), ipc_core_portable)))]
ipc_core::test_roles!(
    pool::INDEXER,
    pool::processes::COUNTER,
    servant::SERVANT,
    success::LOSES_ANOTHER_LINK
);
