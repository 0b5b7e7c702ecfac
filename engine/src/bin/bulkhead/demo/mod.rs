//! The demo: serves a page on loopback, renders it, and shows what ran where.

mod site;

use std::io::{self, Write};
use std::net::{IpAddr, Ipv4Addr};
use std::{fs, process};

use engine::{RenderOptions, Source};

use crate::Failure;
use crate::arguments::Common;

pub(crate) fn run(common: &Common) -> Result<(), Failure> {
    let directory = tempfile::Builder::new().prefix("bulkhead-demo-").tempdir()?.keep();
    let mut config = common.config()?;
    config.net.allow_private.push(IpAddr::from(Ipv4Addr::LOCALHOST).into());
    let (engine, layers) = common.start_engine(config, Some(&directory))?;
    let url = site::serve()?;

    let mut options = RenderOptions::default();
    options.timeout = common.timeout;
    let rendered = engine.render(&Source::Url(url.clone()), &options)?;
    let path = directory.join("page.png");
    fs::write(&path, rendered.picture.to_png())?;

    let mut out = io::stdout().lock();
    writeln!(out, "Rendered {url}\n")?;
    writeln!(out, "{:<13} {:<14} {layers}", "broker", format!("process {}", process::id()))?;
    let processes = [engine.services(), vec![rendered.renderer]].concat();
    for (index, process) in processes.iter().enumerate() {
        let branch = if index + 1 == processes.len() { "└──" } else { "├──" };
        let place = process.id.map_or_else(|| "thread".to_owned(), |id| format!("process {id}"));
        writeln!(out, "{branch} {:<9} {place:<14} {}", process.role, process.layers)?;
    }
    writeln!(out, "\n{}", path.display())?;
    Ok(())
}
