//! Makes a Seatbelt profile of a policy. It asks the system nothing, so it is tested on any.
//!
//! No path is ever part of a rule. Each is a parameter beside them, which Seatbelt takes as text.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::sandbox::Policy;
use crate::sandbox::policy::Grant;

/// The default denial leaves out the kinds that are denied by name after it.
const ALWAYS: [&str; 11] = [
    "(version 1)",
    "(deny default)",
    "(deny process-info*)",
    "(deny nvram*)",
    "(deny iokit-get-properties)",
    "(deny file-map-executable)",
    "(when (defined? 'file-link) (deny file-link))",
    // F_MAKECOMPRESSED and F_TRANSFEREXTENTS change a file through a descriptor that only reads.
    "(when (defined? 'system-fcntl) (deny system-fcntl (fcntl-command 80 110)))",
    // To check the size of a peer's shared memory. Its name is random, and is gone by then.
    r#"(allow ipc-posix-shm-read-metadata (ipc-posix-name-prefix "/ipc."))"#,
    "(allow signal process-info-pidinfo (target self))",
    r#"(allow sysctl-read (sysctl-name "hw.ncpu" "hw.activecpu" "hw.logicalcpu" "hw.pagesize" "hw.pagesize_compat") (sysctl-name-prefix "hw.optional."))"#,
];

/// A path is reached through its parents and through links, such as `/tmp`.
const METADATA: &str = "(allow file-read-metadata)";

/// `TIOCSTI`, which types into a terminal.
const NO_TYPING: &str = "(deny file-ioctl (ioctl-command 2147578994))";

const READ: &str = "file-read*";
const WRITE: &str = "file-read* file-write-data file-write-create file-write-unlink file-write-mode file-write-times";

/// The reads that some rule allows by name, which `file-read*` does not deny.
const NAMED_READS: &str = "file-read-data file-read-metadata file-map-executable";

/// Installed software and the host's public settings, which a tolerant policy may read and load.
const PUBLIC: &str = r#"(subpath "/System/Library") (subpath "/System/Cryptexes") (subpath "/System/Volumes/Preboot/Cryptexes") (subpath "/usr/lib") (subpath "/usr/share") (subpath "/usr/local/lib") (subpath "/usr/local/share") (subpath "/usr/local/opt") (subpath "/usr/local/Cellar") (subpath "/opt/homebrew/lib") (subpath "/opt/homebrew/share") (subpath "/opt/homebrew/opt") (subpath "/opt/homebrew/Cellar") (subpath "/Library/Fonts") (subpath "/private/var/db/timezone") (literal "/private/etc/localtime") (literal "/private/etc/ssl/cert.pem") (literal "/dev/random") (literal "/dev/urandom") (literal "/dev/zero")"#;

/// The links by which those and a temporary directory are reached.
const PUBLIC_LINKS: &str =
    r#"(allow file-read-metadata (literal "/etc") (literal "/tmp") (literal "/var"))"#;

/// A policy's paths, with their links followed.
#[derive(Debug, Default)]
pub(super) struct Paths {
    pub listed: Vec<PathBuf>,
    pub readable: Vec<PathBuf>,
    pub writable: Vec<PathBuf>,
    pub hidden: Vec<PathBuf>,
    pub scratch: Option<PathBuf>,
}

#[derive(Debug)]
pub(super) struct Profile {
    /// Where two match, the one that names its operation with no `*` decides, and then the later one.
    pub rules: Vec<String>,
    pub parameters: Vec<(String, OsString)>,
}

impl Profile {
    /// `shared_memory` is what the names of the process's own shared memory start with.
    pub(super) fn new(policy: &Policy, mut paths: Paths, shared_memory: &str) -> Self {
        let mut profile = Self { rules: ALWAYS.map(String::from).into(), parameters: Vec::new() };
        let prefix = profile.parameter(shared_memory);
        profile.rules.push(format!("(allow ipc-posix-shm* (ipc-posix-name-prefix {prefix}))"));
        profile.rules.extend(policy.grants.iter().flat_map(rules_of));
        if policy.grants.iter().any(|grant| matches!(grant, Grant::AnyIoctl | Grant::Ioctl(_))) {
            profile.rules.push(NO_TYPING.into());
        }

        paths.readable.extend(policy.grants.iter().flat_map(files_of).map(PathBuf::from));
        let Paths { listed, readable, writable, hidden, scratch } = paths;
        if [&listed, &readable, &writable].iter().any(|paths| !paths.is_empty()) {
            profile.rules.push(METADATA.into());
        }
        if let Some(path) = scratch {
            // Unlike a grant, it shows nothing of other paths but those that lead to it.
            let path = profile.parameter(path);
            profile.rules.push(PUBLIC_LINKS.into());
            profile.rules.push(format!("(allow file-read-metadata (path-ancestors {path}))"));
            profile.rules.push(format!("(allow {WRITE} (subpath {path}))"));
        }
        for path in listed {
            let path = profile.parameter(path);
            profile.rules.push(format!(
                "(allow file-read-data (require-all (subpath {path}) (vnode-type DIRECTORY)))"
            ));
        }
        for (operations, paths) in [(READ, readable), (WRITE, writable)] {
            for path in paths {
                let path = profile.parameter(path);
                profile.rules.push(format!("(allow {operations} (subpath {path}))"));
            }
        }
        for path in hidden {
            // Moving a directory above it would bring it back into sight.
            let path = profile.parameter(path);
            profile.rules.push(format!("(deny {WRITE} {NAMED_READS} (subpath {path}))"));
            profile.rules.push(format!("(deny file-write-unlink (path-ancestors {path}))"));
        }
        profile
    }

    /// Gives the expression that stands for `value` in a rule.
    fn parameter(&mut self, value: impl Into<OsString>) -> String {
        let name = format!("P{}", self.parameters.len());
        let expression = format!("(param \"{name}\")");
        self.parameters.push((name, value.into()));
        expression
    }
}

fn rules_of(grant: &Grant) -> Vec<String> {
    // A UDP socket gets its answers on a port of its own.
    const NETWORK: [&str; 2] = [
        "(allow network-outbound (remote ip))",
        "(allow network-bind network-inbound (local udp))",
    ];
    const RESOLVER: &str = r#"(allow network-outbound (literal "/private/var/run/mDNSResponder"))"#;
    let rules: &[&str] = match grant {
        Grant::Network => &NETWORK,
        Grant::Dns => &[NETWORK[0], NETWORK[1], RESOLVER],
        Grant::ExecutableMemory => &["(allow file-map-executable)"],
        Grant::AnyIoctl => &["(allow file-ioctl)"],
        Grant::Ioctl(request) => {
            return vec![format!("(allow file-ioctl (ioctl-command {request}))")];
        }
        Grant::Tolerance => {
            let null = r#"(allow file-read* file-write-data (literal "/dev/null"))"#;
            return vec![
                null.into(),
                format!("(allow file-read* file-map-executable {PUBLIC})"),
                PUBLIC_LINKS.into(),
            ];
        }
        _ => &[],
    };
    rules.iter().map(|&rule| rule.into()).collect()
}

fn files_of(grant: &Grant) -> &'static [&'static str] {
    match grant {
        Grant::Dns => &["/private/etc/hosts", "/private/var/run/resolv.conf"],
        Grant::TimeZone => {
            &["/private/etc/localtime", "/private/var/db/timezone", "/usr/share/zoneinfo.default"]
        }
        Grant::Locale => &["/usr/share/locale"],
        _ => &[],
    }
}

#[cfg(test)]
mod tests {
    use std::os::unix::ffi::OsStringExt;

    use super::*;

    /// The rules beyond those that every profile has, with each parameter's value in its place.
    fn added(policy: &Policy, paths: Paths) -> Vec<String> {
        let Profile { rules, parameters } = Profile::new(policy, paths, "/ipc.7.");
        let fill_in = |rule: &String| {
            parameters.iter().fold(rule.clone(), |rule, (name, value)| {
                rule.replace(&format!("(param \"{name}\")"), &format!("<{}>", value.display()))
            })
        };
        let rules: Vec<_> = rules.iter().map(fill_in).collect();
        assert_eq!(rules[..2], ["(version 1)", "(deny default)"]);
        assert_eq!(rules[ALWAYS.len()], "(allow ipc-posix-shm* (ipc-posix-name-prefix </ipc.7.>))");
        rules[ALWAYS.len() + 1..].to_vec()
    }

    #[test]
    fn each_grant_adds_only_its_own_rules() {
        let (outbound, udp) = (
            "(allow network-outbound (remote ip))",
            "(allow network-bind network-inbound (local udp))",
        );
        let base = Policy::baseline;
        let table: [(Policy, &[&str]); 9] = [
            (Policy::minimal(), &[]),
            (base().threads().async_runtime().env("HOME").child_processes().max_memory(1), &[]),
            (base().network(), &[outbound, udp]),
            (base().executable_memory(), &["(allow file-map-executable)"]),
            (
                base().ioctl(0x4004_667f),
                &["(allow file-ioctl (ioctl-command 1074030207))", NO_TYPING],
            ),
            (base().any_ioctl(), &["(allow file-ioctl)", NO_TYPING]),
            (base().locale(), &[METADATA, "(allow file-read* (subpath </usr/share/locale>))"]),
            (
                base().time_zone(),
                &[
                    METADATA,
                    "(allow file-read* (subpath </private/etc/localtime>))",
                    "(allow file-read* (subpath </private/var/db/timezone>))",
                    "(allow file-read* (subpath </usr/share/zoneinfo.default>))",
                ],
            ),
            (
                base().dns(),
                &[
                    outbound,
                    udp,
                    r#"(allow network-outbound (literal "/private/var/run/mDNSResponder"))"#,
                    METADATA,
                    "(allow file-read* (subpath </private/etc/hosts>))",
                    "(allow file-read* (subpath </private/var/run/resolv.conf>))",
                ],
            ),
        ];
        for (policy, rules) in table {
            assert_eq!(added(&policy, Paths::default()), rules, "{policy}");
        }
    }

    #[test]
    fn each_path_gets_only_its_own_use() {
        let paths = Paths {
            listed: vec!["/a".into()],
            readable: vec!["/b".into()],
            writable: vec!["/c".into()],
            hidden: vec!["/c/d".into()],
            scratch: None,
        };
        assert_eq!(
            added(&Policy::minimal(), paths),
            [
                METADATA,
                "(allow file-read-data (require-all (subpath </a>) (vnode-type DIRECTORY)))",
                "(allow file-read* (subpath </b>))",
                "(allow file-read* file-write-data file-write-create file-write-unlink file-write-mode file-write-times (subpath </c>))",
                &format!(
                    "(deny {WRITE} file-read-data file-read-metadata file-map-executable (subpath </c/d>))"
                ),
                "(deny file-write-unlink (path-ancestors </c/d>))",
            ]
        );
    }

    #[test]
    fn the_tolerant_policy_reads_what_is_public_and_learns_nothing_of_other_paths() {
        let rules =
            added(&Policy::tolerant(), Paths { scratch: Some("/t".into()), ..Paths::default() });
        assert!(!rules.contains(&METADATA.to_owned()), "{rules:?}");
        for part in [r#"(subpath "/usr/share")"#, "file-write-times (subpath </t>)"] {
            assert!(rules.concat().contains(part), "{part} is not in {rules:?}");
        }
    }

    #[test]
    fn no_policy_allows_a_mach_lookup_or_a_new_process() {
        let widest = Policy::tolerant()
            .threads()
            .dns()
            .time_zone()
            .locale()
            .temp_dir()
            .child_processes()
            .executable_memory()
            .any_ioctl();
        let rules =
            Profile::new(&widest, Paths { writable: vec!["/".into()], ..Paths::default() }, "/")
                .rules
                .concat();
        for operation in ["mach", "process-exec", "process-fork", "process*", "allow default"] {
            assert!(!rules.contains(operation), "{operation} is in {rules}");
        }
    }

    #[test]
    fn a_path_stays_text_whatever_is_in_it() {
        let profile = |path: &[u8]| {
            let paths = || vec![PathBuf::from(OsString::from_vec(path.into()))];
            Profile::new(
                &Policy::minimal(),
                Paths {
                    listed: paths(),
                    readable: paths(),
                    writable: paths(),
                    hidden: paths(),
                    scratch: paths().pop(),
                },
                "/",
            )
        };
        for path in
            [&br#"/a")) (allow default) ;"#[..], b"/a\\", b"/a\n(allow default)", b"/\xff#|"]
        {
            let Profile { rules, parameters } = profile(path);
            assert_eq!(rules, profile(b"/plain").rules);
            let values: Vec<_> =
                parameters[1..].iter().map(|(_, value)| value.as_encoded_bytes()).collect();
            assert_eq!(values, [path; 5]);
        }
    }
}
