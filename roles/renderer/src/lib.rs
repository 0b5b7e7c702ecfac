//! The renderer: turns one untrusted document into pixels, under the baseline policy.

#![forbid(unsafe_code)]

mod charset;
mod downloads;
mod fonts;
mod page;

use std::error::Error;

use contracts::rendering::renderer::{InBlank, Loading};
use contracts::{Body, loading, rendering};
use ipc_core::Role;
use ipc_core::capability::Tile;
use ipc_core::process::Outcome;

use crate::downloads::Downloads;
use crate::page::Page;

/// The role.
pub static ROLE: Role<rendering::Renderer> = Role::new("renderer", run).warm_up(fonts::warm_up);

type Failure = Box<dyn Error + Send + Sync>;

fn run(broker: rendering::Renderer) -> Outcome {
    let InBlank::Load { url, content_type, body, viewport, loader, next: mut broker } =
        broker.recv()?;
    let parse =
        |bytes: &[u8]| Page::parse(&charset::decode(bytes, content_type.as_raw()), &url, viewport);
    match render(&mut broker, loader.open()?, body, parse) {
        Ok((tile, is_complete)) => broker.painted(tile, is_complete)?,
        Err(error) => broker.failed(error.to_string().into())?,
    };
    Ok(())
}

fn render(
    broker: &mut Loading,
    loader: loading::Client,
    document: Body,
    parse: impl FnOnce(&[u8]) -> Page,
) -> Result<(Tile, bool), Failure> {
    let mut downloads = Downloads::new(broker, loader)?;
    let mut page = parse(&downloads.document(document)?);
    // Imports, fonts and background images are asked for only as the page is laid out.
    while let requests = page.lay_out()
        && !requests.is_empty()
    {
        downloads.subresources(requests)?;
    }
    Ok((page.paint()?, !downloads.is_hurried()))
}
