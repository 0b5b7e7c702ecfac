//! The derives reach `ipc-core` through the path that `crate = ..` gives them.

extern crate ipc_core as renamed;
// Takes over the usual name, so that an expansion which still uses it fails.
extern crate self as ipc_core;

use renamed::{Message, Protocol};

#[macro_use]
#[path = "support/session.rs"]
mod session;

mod absolute {
    whole_session!(the_crate_can_be_renamed, crate = ::renamed);
}

mod from_the_root {
    pub(crate) use renamed as ipc;

    whole_session!(the_crate_can_be_a_re_export, crate = crate::from_the_root::ipc);
}

mod relative {
    use renamed as ipc;

    whole_session!(the_path_can_be_relative_to_the_declaration, crate = ipc);
}

#[renamed::sandboxed(crate = renamed)]
fn double(number: u32) -> u32 {
    number * 2
}

#[test]
fn the_attribute_can_be_given_the_crates_path() {
    assert_eq!(double(21).unwrap(), 42);
}
