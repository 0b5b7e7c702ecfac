//! The renderer: turns one untrusted document into pixels, under the baseline policy.

#![forbid(unsafe_code)]

#[allow(dead_code)]
mod fonts;

use contracts::rendering;
use ipc_core::Role;
use ipc_core::process::Outcome;

/// The role.
pub static ROLE: Role<rendering::Renderer> = Role::new("renderer", run).warm_up(fonts::warm_up);

fn run(broker: rendering::Renderer) -> Outcome {
    let rendering::renderer::InBlank::Load(_, _, broker) = broker.recv()?;
    broker.failed("the renderer shows no documents yet".into())?;
    Ok(())
}
