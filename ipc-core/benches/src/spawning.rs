//! From the decision to spawn to the child's first reply.

use std::io::{Read, Write};
use std::num::NonZeroUsize;
use std::process::Command;
use std::time::Duration;

use ipc_core::process::{Child, Pool, Spawner};
use ipc_core::sandbox::{self, Policy};
use seccompiler::sock_filter;

use crate::host::Forked;
use crate::messages::{ECHO, bounce, echo};
use crate::race::{Race, entrant};
use crate::timing::{Timing, paced};

const COUNT: u32 = 50;

/// Lets the last child finish dying, and a spare be replaced.
const PAUSE: Duration = Duration::from_millis(6);

pub fn races() -> Vec<Race> {
    let zygote = || Spawner::processes().zygote(&[&ECHO]).unwrap();
    vec![Race {
        name: "spawn to first reply",
        entrants: vec![
            entrant("zygote", move || {
                let spawner = zygote();
                first_reply(|| spawner.spawn(&ECHO).unwrap())
            }),
            entrant("exec", || first_reply(|| ECHO.spawn().unwrap())),
            entrant("spare", move || {
                let spares =
                    Pool::new(&zygote(), &ECHO, NonZeroUsize::MIN, Duration::MAX).spares(1);
                first_reply(|| spares.take().unwrap())
            }),
            entrant("bare fork and filter", bare),
            entrant("/bin/true", || {
                paced(COUNT, PAUSE, || {
                    assert!(Command::new("/bin/true").status().unwrap().success())
                })
            }),
        ],
        targets: vec![("zygote", "bare fork and filter", 1.0 / 1.5), ("spare", "/bin/true", 1.0)],
    }]
}

fn first_reply(spawn: impl Fn() -> (Child, echo::Client)) -> Timing {
    paced(COUNT, PAUSE, || {
        let (child, link) = spawn();
        bounce(&link);
        (child, link)
    })
}

fn bare() -> Timing {
    let filter = sandbox::__instructions(&Policy::baseline()).unwrap();
    let filter: Vec<_> =
        filter.into_iter().map(|(code, jt, jf, k)| sock_filter { code, jt, jf, k }).collect();
    paced(COUNT, PAUSE, || {
        let (mut reader, mut writer) = std::io::pipe().unwrap();
        let child = Forked::run(|| {
            seccompiler::apply_filter(&filter).unwrap();
            writer.write_all(&[1]).unwrap();
        });
        reader.read_exact(&mut [0]).unwrap();
        child
    })
}
