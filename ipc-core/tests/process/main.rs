//! Roles in real, sandboxed processes.

#![cfg(feature = "multi-process")]

mod spine;

ipc_core::test_roles!(spine::OUT_OF_TURN, spine::OPENS_A_SOCKET, spine::PAINTER);
