//! Programs written against the release a939a58. They are frozen: add to them, but edit none.
//!
//! They use what the macros generate, which `scripts/check-api.sh` cannot see.

mod endpoints;
mod roles;
mod wire;

ipc_core::test_roles!(roles::ADDER, roles::LENGTH);
