//! Of all the roles, only net has the proxy's password in its memory, which includes its arguments
//! and its environment.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::os::unix::fs::FileExt;

use super::dns::in_a_private_network;
use crate::support::{Reply, Site};

const PASSWORD: &str = "hunter2";

/// The process, and then all that descend from it.
fn family(process: &str) -> Vec<String> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    let children: String =
        threads.flat_map(|thread| fs::read_to_string(thread.path().join("children"))).collect();
    [process.to_owned()].into_iter().chain(children.split_whitespace().flat_map(family)).collect()
}

/// Searches each writable mapping that has any page in memory. `None` if the process has gone.
fn knows_the_password(process: &str) -> Option<bool> {
    let memory = File::open(format!("/proc/{process}/mem")).ok()?;
    let mappings = fs::read_to_string(format!("/proc/{process}/smaps")).ok()?;
    let mut writable = None;
    Some(mappings.lines().any(|line| {
        let words = Vec::from_iter(line.split_whitespace());
        if let Some((start, end)) = words[0].split_once('-') {
            let range = [start, end].map(|address| u64::from_str_radix(address, 16).unwrap());
            writable = words[1].starts_with("rw").then_some(range);
        }
        writable.filter(|_| words[0] == "Rss:" && words[1] != "0").is_some_and(|[start, end]| {
            let mut bytes = vec![0; (end - start) as usize];
            // A mapping may have gone since it was listed.
            memory.read_exact_at(&mut bytes, start).is_ok()
                && String::from_utf8_lossy(&bytes).contains(PASSWORD)
        })
    }))
}

#[test]
fn no_role_but_net_inherits_or_is_told_the_proxys_password() {
    // In its own user namespace, the test may read the memory of any process that it starts.
    in_a_private_network(|fetcher| {
        let proxy = Site::on(9);
        proxy.at("http://a.test/", Reply::html("<img src=late>"));
        proxy.at("http://a.test/late", Reply::silence());
        let url = format!("http://me:{PASSWORD}@{}", proxy.address);
        let words = ["render", "http://a.test/", "-o", "a.png", "--timeout=300", "--proxy", &url];
        let mut broker = fetcher.scratch.command(&words).env("http_proxy", &url).spawn().unwrap();
        proxy.take("http://a.test/late");
        let roles = family(&broker.id().to_string()).into_iter().filter_map(|process| {
            let name = fs::read_to_string(format!("/proc/{process}/comm")).ok()?;
            Some((name.trim().to_owned(), knows_the_password(&process)?))
        });
        let (knowing, ignorant): (BTreeSet<_>, _) = roles.partition(|&(_, knows)| knows);
        broker.kill().and_then(|()| broker.wait()).unwrap();
        // The launcher is a fork of the broker that starts the roles, and is none itself.
        let expected = ["bulkhead", "launcher", "net"].map(|name| (name.to_owned(), true));
        assert_eq!(knowing, expected.into());
        // Decoders are forked from the same zygote as renderers.
        for role in ["zygote", "renderer"] {
            assert!(ignorant.contains(&(role.to_owned(), false)), "{ignorant:?}");
        }
    });
}
