//! The command's words for the library's errors: where those name an option, these name a flag.

use std::sync::OnceLock;
use std::{env, io};

use engine::{Error, FetchError};
use ipc_core::process::SpawnError;
use ipc_core::sandbox::Layer;

/// The variables from which other programs take a proxy.
const PROXY_VARIABLES: [&str; 6] =
    ["https_proxy", "HTTPS_PROXY", "http_proxy", "HTTP_PROXY", "all_proxy", "ALL_PROXY"];

static UNUSED_PROXY: OnceLock<&str> = OnceLock::new();

/// Call it if the command uses no proxy. A server that is out of reach is then described with the
/// variable that the user may have expected to be obeyed.
pub(crate) fn note_unused_proxy() {
    let is_set = |name: &&str| env::var_os(name).is_some_and(|value| !value.is_empty());
    if let Some(name) = PROXY_VARIABLES.into_iter().find(is_set) {
        UNUSED_PROXY.get_or_init(|| name);
    }
}

/// What to tell the user about `error`.
pub(crate) fn describe(error: &(dyn std::error::Error + 'static)) -> String {
    if let Some(wrapped) = error.downcast_ref().and_then(io::Error::get_ref) {
        return describe(wrapped);
    }
    if let Some(error) = error.downcast_ref() {
        return describe_fetch(error);
    }
    if let Some(error) = error.downcast_ref() {
        return describe_spawn(error);
    }
    match error.downcast_ref() {
        // A firewall may refuse a direct connection, or leave it to time out.
        Some(Error::Fetch(error @ (FetchError::Unreachable(_) | FetchError::TimedOut(_)))) => {
            let hint = UNUSED_PROXY.get().map(|name| {
                format!("; {name} is set but not obeyed: to use it, pass --proxy-env {name}")
            });
            describe_fetch(error) + &hint.unwrap_or_default()
        }
        Some(Error::Fetch(error)) => describe_fetch(error),
        Some(Error::Spawn(error)) => describe_spawn(error),
        Some(Error::Io(error)) => describe(error),
        Some(Error::ExtraRoots(reason)) => {
            format!("the certificates of --cacert are unusable: {reason}")
        }
        Some(error @ Error::OutOfMemory(_)) => {
            format!("{}; to raise that, pass --max-memory", error.without_advice())
        }
        _ => error.to_string(),
    }
}

fn describe_spawn(error: &SpawnError) -> String {
    match error {
        SpawnError::Missing(layer @ (Layer::Seatbelt | Layer::AppContainer), reason) => format!(
            "there is no {layer} layer, and so no sandbox: {reason}; to run without one, pass \
             --accept-unproved and not --strict"
        ),
        _ => error.to_string(),
    }
}

fn describe_fetch(error: &FetchError) -> String {
    let advice = match error {
        FetchError::PrivateAddress(address) => {
            &format!("to allow it, pass --allow-private {address}")
        }
        FetchError::LocalName { name, port } => &format!(
            "to reach it through the proxy, pass --resolve {name}:{port}:ADDRESS and \
             --allow-private ADDRESS"
        ),
        FetchError::TimedOut(_) => "to wait longer, pass --timeout",
        FetchError::UnknownIssuer(_) => "to trust its issuer, pass --cacert",
        FetchError::AuthorityAsServer(_) => {
            "the server's own certificate is marked as an authority, which --cacert cannot mend. \
             Make it again with `openssl req -x509 -addext basicConstraints=critical,CA:FALSE \
             -addext subjectAltName=DNS:HOST`, and pass that to --cacert"
        }
        _ => return error.to_string(),
    };
    format!("{}; {advice}", error.without_advice())
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    #[test]
    fn the_library_names_its_option_and_the_command_its_flag() {
        let private = FetchError::PrivateAddress([10, 0, 0, 1].into());
        let local = FetchError::LocalName { name: "wiki".into(), port: 80 };
        let late = || FetchError::TimedOut(Duration::from_secs(1));
        let cases: [(Error, _, _); _] = [
            (private.into(), "NetSettings::allow_private", "--allow-private 10.0.0.1"),
            (local.into(), "NetSettings::resolve", "--resolve wiki:80:"),
            (late().into(), "Request::timeout", "--timeout"),
            (io::Error::other(late()).into(), "Request::timeout", "--timeout"),
            (FetchError::UnknownIssuer("".into()).into(), "NetSettings::extra_roots", "--cacert"),
            (FetchError::AuthorityAsServer("".into()).into(), "extra_roots", "--cacert"),
            (Error::ExtraRoots("".into()), "NetSettings::extra_roots", "--cacert"),
            (Error::OutOfMemory(1 << 20), "Bounds::memory", "--max-memory"),
        ];
        for (error, option, flag) in cases {
            let (library, command) = (error.to_string(), describe(&error));
            assert!(library.contains(option) && !library.contains("--"), "{library}");
            assert!(command.contains(flag) && !command.contains(option), "{command}");
        }
    }

    #[test]
    fn a_peers_text_is_never_reworded() {
        let text = "set `Bounds::memory`";
        assert_eq!(describe(&Error::Fetch(FetchError::failed(text))), text);
    }
}
