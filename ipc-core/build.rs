//! Names each platform condition once.

use std::env::var;

fn main() {
    let has_processes = var("CARGO_FEATURE_MULTI_PROCESS").is_ok();
    // `--cfg ipc_core_portable` picks the portable backend on Linux too, to test it.
    let is_linux = var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux")
        && var("CARGO_CFG_IPC_CORE_PORTABLE").is_err();
    let conditions = [
        ("linux_backend", is_linux),
        ("linux_processes", is_linux && has_processes),
        ("portable_processes", !is_linux && has_processes),
    ];
    for (name, holds) in conditions {
        println!("cargo::rustc-check-cfg=cfg({name})");
        if holds {
            println!("cargo::rustc-cfg={name}");
        }
    }
    println!("cargo::rerun-if-changed=build.rs");
}
