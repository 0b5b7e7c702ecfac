//! The roots of trust. The system's are read when the first https connection needs them.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

/// Where Debian, Fedora, openSUSE and Alpine keep their roots.
const BUNDLES: [&str; 5] = [
    "/etc/ssl/certs/ca-certificates.crt",
    "/etc/pki/ca-trust/extracted/pem/tls-ca-bundle.pem",
    "/etc/pki/tls/certs/ca-bundle.crt",
    "/etc/ssl/ca-bundle.pem",
    "/etc/ssl/cert.pem",
];

pub(crate) fn system_bundle() -> Option<&'static Path> {
    BUNDLES.into_iter().map(Path::new).find(|path| path.is_file())
}

#[derive(Debug)]
pub(crate) struct Roots {
    extra: RootCertStore,
    all: OnceLock<Arc<RootCertStore>>,
}

impl Roots {
    pub(crate) fn new(extra_pem: Option<&str>) -> Result<Self, String> {
        let mut extra = RootCertStore::empty();
        if let Some(pem) = extra_pem {
            let unusable = |reason: &dyn std::fmt::Display| {
                format!("the certificates of --cacert are unusable: {reason}")
            };
            for certificate in CertificateDer::pem_slice_iter(pem.as_bytes()) {
                extra
                    .add(certificate.map_err(|error| unusable(&error))?)
                    .map_err(|error| unusable(&error))?;
            }
            if extra.is_empty() {
                return Err(unusable(&"there is none in PEM form"));
            }
        }
        Ok(Self { extra, all: OnceLock::new() })
    }

    /// Each configuration has a session cache of its own, so resumption cannot link two zones.
    #[expect(
        deprecated,
        reason = "ring has no post-quantum key exchange, but is small and quick to build"
    )]
    pub(super) fn new_config(&self) -> Result<Arc<ClientConfig>, rustls::Error> {
        let mut config =
            ClientConfig::builder_with_provider(rustls::crypto::ring::default_provider().into())
                .with_safe_default_protocol_versions()?
                .with_root_certificates(
                    self.all.get_or_init(|| self.load(system_bundle()).into()).clone(),
                )
                .with_no_client_auth();
        config.alpn_protocols = vec![b"h2".to_vec(), b"http/1.1".to_vec()];
        Ok(config.into())
    }

    fn load(&self, bundle: Option<&Path>) -> RootCertStore {
        let pem = bundle.and_then(|path| std::fs::read(path).ok()).unwrap_or_default();
        let mut roots = RootCertStore::empty();
        roots.add_parsable_certificates(CertificateDer::pem_slice_iter(&pem).flatten());
        if roots.is_empty() {
            roots.extend(webpki_roots::TLS_SERVER_ROOTS.iter().cloned());
        }
        roots.extend(self.extra.roots.iter().cloned());
        roots
    }
}

#[cfg(test)]
mod tests {
    use super::Roots;

    #[test]
    fn the_bundled_roots_serve_where_the_system_has_none() {
        assert_eq!(Roots::new(None).unwrap().load(None).roots, webpki_roots::TLS_SERVER_ROOTS);
    }
}
