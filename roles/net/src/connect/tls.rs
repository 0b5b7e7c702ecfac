//! The roots of trust. The system's are read when the first https connection needs them.

use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::sync::{Arc, OnceLock};

use contracts::installed;
use ipc_core::Untrusted;
use ipc_core::capability::ReadFile;
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

/// Where Debian, Fedora, openSUSE, Alpine and macOS keep their roots.
const BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

pub(crate) fn system_bundle() -> Option<&'static Path> {
    installed(&BUNDLES).find(|path| path.is_file())
}

#[derive(Debug)]
pub(crate) struct Roots {
    /// The file of `SSL_CERT_FILE`, which takes the place of the system's.
    chosen: Option<Result<File, Untrusted>>,
    extra: RootCertStore,
    all: OnceLock<Result<Arc<RootCertStore>, String>>,
}

impl Roots {
    /// The error says why `extra_pem` is unusable.
    pub(crate) fn new(
        chosen: Option<Result<ReadFile, Untrusted>>,
        extra_pem: Option<&str>,
    ) -> Result<Self, String> {
        let mut extra = RootCertStore::empty();
        if let Some(pem) = extra_pem {
            for certificate in CertificateDer::pem_slice_iter(pem.as_bytes()) {
                extra
                    .add(certificate.map_err(|error| error.to_string())?)
                    .map_err(|error| error.to_string())?;
            }
            if extra.is_empty() {
                return Err("there is none in PEM form".into());
            }
        }
        Ok(Self { chosen: chosen.map(|file| file.map(File::from)), extra, all: OnceLock::new() })
    }

    /// Each configuration has a session cache of its own, so resumption cannot link two zones.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is small and quick to build"
    )]
    pub(super) fn new_config(&self) -> Result<Arc<ClientConfig>, String> {
        let roots = self.all.get_or_init(|| self.load(system_bundle()).map(Arc::new)).clone()?;
        let mut config =
            ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
                .with_safe_default_protocol_versions()
                .map_err(|error| error.to_string())?
                .with_root_certificates(roots)
                .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config.into())
    }

    fn load(&self, bundle: Option<&Path>) -> Result<RootCertStore, String> {
        let mut roots = match &self.chosen {
            None => system_roots(bundle),
            Some(file) => (file.as_ref().map_err(|reason| reason.as_raw().to_owned()))
                .and_then(chosen_roots)
                .map_err(|reason| format!("cannot use the file of SSL_CERT_FILE: {reason}"))?,
        };
        roots.extend(self.extra.roots.iter().cloned());
        Ok(roots)
    }
}

fn system_roots(bundle: Option<&Path>) -> RootCertStore {
    let mut roots = parse(&bundle.and_then(|path| std::fs::read(path).ok()).unwrap_or_default());
    if roots.is_empty() {
        roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
    }
    roots
}

/// Whoever names a file trusts no other roots, so an empty one does not fall back on them.
fn chosen_roots(mut file: &File) -> Result<RootCertStore, String> {
    let mut pem = Vec::new();
    file.read_to_end(&mut pem).map_err(|error| error.to_string())?;
    let roots = parse(&pem);
    if roots.is_empty() { Err("it has no certificate in PEM form".into()) } else { Ok(roots) }
}

fn parse(pem: &[u8]) -> RootCertStore {
    let mut roots = RootCertStore::empty();
    roots.add_parsable_certificates(CertificateDer::pem_slice_iter(pem).flatten());
    roots
}

#[cfg(test)]
mod tests {
    use super::Roots;

    #[test]
    fn the_bundled_roots_serve_where_the_system_has_none() {
        assert_eq!(
            Roots::new(None, None).unwrap().load(None).unwrap().roots,
            webpki_roots::TLS_SERVER_ROOTS
        );
    }
}
