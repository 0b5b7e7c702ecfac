//! Lets a test binary spawn roles with no sandbox, on a host that is expected to have none.

ipc_core::__before_main!(|_later| if test_skip::is_listed("sandbox") {
    ipc_core::sandbox::accept_unproved();
});
