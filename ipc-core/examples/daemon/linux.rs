//! A daemon with a control socket. Several clients change its settings, and each hears of every change.

use std::collections::BTreeMap;
use std::path::Path;
use std::{env, process, thread};

use ipc_core::process::Outcome;
use ipc_core::{Listener, Protocol, Service, Unconnected};

/// What the daemon and its clients say. They may be built apart, from different versions of it.
#[derive(Protocol)]
#[protocol(version = "1", described)]
enum Control {
    /// Asks to hear of every change from now on.
    #[call]
    Subscribe,
    /// Changes a setting, and gives its old value.
    #[call(reply = Option<u32>)]
    Set(String, u32),
    /// Some client has changed a setting.
    #[event]
    Changed(String, u32),
}

fn serve(listener: Listener<control::Server>) -> Outcome {
    use control::server::InOpen::{Set, Subscribe};

    let (user, mut settings) = (nix::unistd::geteuid().as_raw(), BTreeMap::new());
    // A client's state is whether it has subscribed.
    let mut service =
        Service::admitting(listener, move |_, peer| (peer.user == user).then_some(false))?;
    loop {
        let change = service.serve(|client, call| match call {
            Subscribe(reply) => {
                client.state = true;
                reply.send(()).map(|()| None)
            }
            Set(name, value, reply) => {
                reply.send(settings.insert(name.clone(), value)).map(|()| Some((name, value)))
            }
        })?;
        if let Some((name, value)) = change {
            service.clients().for_each(|client| {
                if client.state { client.link.changed(name.clone(), value) } else { Ok(()) }
            });
        }
    }
}

fn connect(path: &Path) -> ipc_core::Result<control::Client> {
    Unconnected::connect(path)?.open()
}

pub(crate) fn main() -> Outcome {
    let path = env::temp_dir().join(format!("daemon-{}.socket", process::id()));
    let listener = Listener::bind(&path)?;
    thread::spawn(|| serve(listener));

    let mut watchers = [connect(&path)?, connect(&path)?];
    watchers.iter().try_for_each(|watcher| watcher.subscribe().wait())?;
    let writer = connect(&path)?;
    std::fs::remove_file(path)?;
    for volume in [3, 7] {
        println!("volume was {:?}", writer.set("volume".into(), volume).wait()?);
    }
    for (index, watcher) in watchers.iter_mut().enumerate() {
        for _ in 0..2 {
            let control::client::InOpen::Changed(name, value) = watcher.recv()?;
            println!("watcher {index} heard that {name} is {value}");
        }
    }
    Ok(())
}
