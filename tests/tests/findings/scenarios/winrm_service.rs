//! A local endpoint that answers enough of WinRM for Terraform to log in and run a script. It runs nothing.

use std::io::{BufRead, BufReader, Read, Result, Write};
use std::net::TcpStream;
use std::path::Path;
use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tokio_rustls::rustls::crypto::aws_lc_rs;
use tokio_rustls::rustls::pki_types::pem::PemObject;
use tokio_rustls::rustls::pki_types::{CertificateDer, PrivateKeyDer};
use tokio_rustls::rustls::{ServerConfig, ServerConnection, StreamOwned};

/// One answer that serves for every request: a shell, a command, and its successful end.
const ANSWER: &str = r#"<s:Envelope xmlns:s="http://www.w3.org/2003/05/soap-envelope"
 xmlns:a="http://schemas.xmlsoap.org/ws/2004/08/addressing" xmlns:w="http://schemas.dmtf.org/wbem/wsman/1/wsman.xsd"
 xmlns:rsp="http://schemas.microsoft.com/wbem/wsman/1/windows/shell">
<s:Header><a:Action>http://schemas.microsoft.com/wbem/wsman/1/windows/shell/CommandResponse</a:Action></s:Header>
<s:Body><w:Selector Name="ShellId">1</w:Selector><rsp:ShellId>1</rsp:ShellId><rsp:CommandId>2</rsp:CommandId>
<rsp:CommandState State="http://schemas.microsoft.com/wbem/wsman/1/windows/shell/CommandState/Done">
<rsp:ExitCode>0</rsp:ExitCode></rsp:CommandState></s:Body></s:Envelope>"#;

#[derive(Clone)]
pub struct Service {
    /// The header that logs in. Without one, the service offers only Negotiate.
    authorization: Option<String>,
    tls: Option<Arc<ServerConfig>>,
}

impl Service {
    pub fn new(password: Option<&str>) -> Self {
        let basic = |password| format!("Basic {}", STANDARD.encode(format!("Administrator:{password}")));
        Self { authorization: password.map(basic), tls: None }
    }

    /// Speaks TLS, with the certificate and the key in `NAME.crt` and `NAME.key`.
    pub fn secured(mut self, name: &Path) -> Self {
        let certificate = CertificateDer::from_pem_file(name.with_extension("crt")).unwrap();
        let key = PrivateKeyDer::from_pem_file(name.with_extension("key")).unwrap();
        let builder = ServerConfig::builder_with_provider(aws_lc_rs::default_provider().into());
        let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
        self.tls = Some(builder.with_single_cert(vec![certificate], key).unwrap().into());
        self
    }

    pub fn answer(&self, stream: TcpStream) -> Result<()> {
        match &self.tls {
            Some(tls) => self.converse(StreamOwned::new(ServerConnection::new(Arc::clone(tls)).unwrap(), stream)),
            None => self.converse(stream),
        }
    }

    fn converse(&self, stream: impl Read + Write) -> Result<()> {
        let mut stream = BufReader::new(stream);
        while stream.fill_buf()?.starts_with(b"P") {
            let head: Vec<_> =
                stream.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
            let header = |name| head.iter().find_map(|line| line.strip_prefix(name));
            let length = header("Content-Length: ").and_then(|length| length.parse().ok()).unwrap_or(0);
            stream.read_exact(&mut vec![0; length])?;
            let (status, extra, body) = match &self.authorization {
                None => (401, "WWW-Authenticate: Negotiate", ""),
                Some(right) if header("Authorization: ") == Some(right) => {
                    (200, "Content-Type: application/soap+xml", ANSWER)
                }
                Some(_) => (401, "WWW-Authenticate: Negotiate\r\nWWW-Authenticate: Basic realm=\"WSMAN\"", ""),
            };
            let response = format!("HTTP/1.1 {status} \r\n{extra}\r\nContent-Length: {}\r\n\r\n{body}", body.len());
            stream.get_mut().write_all(response.as_bytes())?;
            stream.get_mut().flush()?;
        }
        stream.get_mut().write_all(b"HTTP/1.1 400 Bad Request\r\nServer: Microsoft-HTTPAPI/2.0\r\n\r\n")
    }
}
