//! TLS to PostgreSQL, with libpq's meaning of `sslmode`.

use std::io;
use std::sync::Arc;

use onecdc_core::{Error, Kind, Result};
use rustls::client::danger::{HandshakeSignatureValid, ServerCertVerified, ServerCertVerifier};
use rustls::client::{verify_server_cert_signed_by_trust_anchor, verify_server_name};
use rustls::crypto::{WebPkiSupportedAlgorithms, verify_tls12_signature, verify_tls13_signature};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer, ServerName, UnixTime};
use rustls::server::ParsedCertificate;
use rustls::{
    CertificateError, ClientConfig, DigitallySignedStruct, RootCertStore, SignatureScheme,
};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;
use x509_parser::prelude::{FromDer, X509Certificate};

use super::parameters::{Parameters, wrong_value};
use super::wire::TLS_REQUEST;

pub(super) const CERTIFICATE_REMEDY: &str = "Set sslrootcert to the file of the authority that \
    signed the server's certificate, or to the certificate itself if it is self-signed. It must be \
    an unexpired X.509 v3 certificate, and for verify-full must name the URL's host";

pub(super) struct Tls {
    /// `None` never asks for TLS.
    connector: Option<TlsConnector>,
    is_required: bool,
}

#[derive(Debug)]
struct Verifier {
    /// With none, any certificate will do.
    roots: Option<Roots>,
    checks_name: bool,
    algorithms: WebPkiSupportedAlgorithms,
}

#[derive(Debug)]
struct Roots {
    store: RootCertStore,
    certificates: Vec<CertificateDer<'static>>,
}

pub(super) trait Duplex: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Duplex for T {}

pub(super) type Socket = Box<dyn Duplex>;

impl Tls {
    pub(super) fn new(parameters: &Parameters) -> Result<Self> {
        let root = parameters.get("sslrootcert");
        let default = if root.as_deref() == Some("system") { "verify-full" } else { "prefer" };
        let mode = parameters.get("sslmode").map_or(default.to_owned(), |m| m.to_lowercase());
        let checks_issuer = match mode.as_str() {
            "disable" | "allow" => return Ok(Self { connector: None, is_required: false }),
            "prefer" => false,
            "require" => root.is_some(),
            "verify-ca" | "verify-full" => true,
            _ => {
                let modes = "disable, allow, prefer, require, verify-ca or verify-full";
                return Err(wrong_value("sslmode", modes));
            }
        };
        let versions = match parameters.get("ssl_min_protocol_version") {
            Some(version) if version.eq_ignore_ascii_case("TLSv1.3") => &[&rustls::version::TLS13],
            _ => rustls::DEFAULT_VERSIONS,
        };
        let provider = onecdc_io::tls::provider();
        let verifier = Verifier {
            roots: checks_issuer.then(|| Roots::read(root.as_deref())).transpose()?,
            checks_name: mode == "verify-full",
            algorithms: provider.signature_verification_algorithms,
        };
        let config = ClientConfig::builder_with_provider(provider).with_protocol_versions(versions);
        let config = config.map_err(|error| unusable("ssl_min_protocol_version", error))?;
        let config = config.dangerous().with_custom_certificate_verifier(Arc::new(verifier));
        let config = match (parameters.get("sslcert"), parameters.get("sslkey")) {
            (None, None) => config.with_no_client_auth(),
            (Some(chain), Some(key)) => {
                let key = read_pem::<PrivateKeyDer>("sslkey", &key)?.swap_remove(0);
                let config = config.with_client_auth_cert(read_pem("sslcert", &chain)?, key);
                config.map_err(|error| unusable("sslcert", error))?
            }
            _ => return Err(wrong_value("sslcert", "given together with `sslkey`")),
        };
        Ok(Self { connector: Some(Arc::new(config).into()), is_required: mode != "prefer" })
    }

    pub(super) async fn secure(&self, mut socket: TcpStream, host: &str) -> io::Result<Socket> {
        let Some(connector) = &self.connector else { return Ok(Box::new(socket)) };
        socket.write_all(&TLS_REQUEST).await?;
        match socket.read_u8().await? {
            b'S' => {
                let name = ServerName::try_from(host.to_owned()).map_err(io::Error::other)?;
                Ok(Box::new(connector.connect(name, socket).await?))
            }
            b'N' if self.is_required => Err(io::Error::other("the server does not offer TLS")),
            b'N' => Ok(Box::new(socket)),
            _ => Err(io::Error::other("what answers there is not PostgreSQL, or is overloaded")),
        }
    }
}

pub(super) fn is_about_certificate(error: &io::Error) -> bool {
    let cause = error.get_ref().and_then(|cause| cause.downcast_ref());
    matches!(cause, Some(rustls::Error::InvalidCertificate(_)))
}

impl Roots {
    fn read(file: Option<&str>) -> Result<Self> {
        let certificates = match file {
            None | Some("system") => rustls_native_certs::load_native_certs().certs,
            Some(file) => read_pem("sslrootcert", file)?,
        };
        let mut store = RootCertStore::empty();
        store.add_parsable_certificates(certificates.iter().cloned());
        Ok(Self { store, certificates })
    }
}

/// Gives at least one item. `source` is a file's name, or the text itself.
fn read_pem<T: PemObject>(parameter: &str, source: &str) -> Result<Vec<T>> {
    let text = match source.contains("-----BEGIN") {
        true => source.as_bytes().to_vec(),
        false => {
            std::fs::read(source).map_err(|e| unusable(parameter, format!("{source}: {e}")))?
        }
    };
    match T::pem_slice_iter(&text).collect::<Result<Vec<_>, _>>() {
        Ok(items) if !items.is_empty() => Ok(items),
        _ => Err(wrong_value(parameter, "a file in PEM format, with no passphrase")),
    }
}

fn unusable(parameter: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(Kind::Config, format!("`{parameter}` in the database's URL: {cause}"))
}

impl ServerCertVerifier for Verifier {
    fn verify_server_cert(
        &self,
        certificate: &CertificateDer<'_>,
        intermediates: &[CertificateDer<'_>],
        host: &ServerName<'_>,
        _ocsp_response: &[u8],
        now: UnixTime,
    ) -> Result<ServerCertVerified, rustls::Error> {
        let Some(roots) = &self.roots else { return Ok(ServerCertVerified::assertion()) };
        let parsed = ParsedCertificate::try_from(certificate)?;
        let (_, fields) =
            X509Certificate::from_der(certificate).map_err(|_| CertificateError::BadEncoding)?;
        // `openssl req -x509` makes an authority, which rustls does not let a server present.
        if !roots.certificates.contains(certificate) {
            let (store, algorithms) = (&roots.store, self.algorithms.all);
            verify_server_cert_signed_by_trust_anchor(
                &parsed,
                store,
                intermediates,
                now,
                algorithms,
            )?;
        } else if !fields.validity().is_valid() {
            return Err(CertificateError::Expired.into());
        }
        if self.checks_name && !has_only_common_name(&fields, host) {
            verify_server_name(&parsed, host)?;
        }
        Ok(ServerCertVerified::assertion())
    }

    fn verify_tls12_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls12_signature(message, certificate, signature, &self.algorithms)
    }

    fn verify_tls13_signature(
        &self,
        message: &[u8],
        certificate: &CertificateDer<'_>,
        signature: &DigitallySignedStruct,
    ) -> Result<HandshakeSignatureValid, rustls::Error> {
        verify_tls13_signature(message, certificate, signature, &self.algorithms)
    }

    fn supported_verify_schemes(&self) -> Vec<SignatureScheme> {
        self.algorithms.supported_schemes()
    }
}

/// Like libpq, and unlike rustls, takes the common name of a certificate that lists no other.
fn has_only_common_name(certificate: &X509Certificate<'_>, host: &ServerName<'_>) -> bool {
    let name = certificate.subject().iter_common_name().next().and_then(|name| name.as_str().ok());
    matches!(certificate.subject_alternative_name(), Ok(None))
        && name.is_some_and(|name| name.eq_ignore_ascii_case(&host.to_str()))
}
