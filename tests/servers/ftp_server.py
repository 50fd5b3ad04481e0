"""An FTP server that lets the user pos read one folder.

Usage: ftp_server.py FOLDER [tls] [old]. Prints the port once it answers.
With `tls` it demands TLS, and writes its certificate to FOLDER/.ca.pem.
With `old` it has no MLSD, and spells names in Windows-1251.
"""

import logging
import sys
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler, TLS_FTPHandler
from pyftpdlib.servers import FTPServer

FOLDER, OPTIONS = Path(sys.argv[1]), sys.argv[2:]


def write_certificate(certificate_file: Path, key_file: Path) -> None:
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=onecdc test")
    certificate = (
        x509.CertificateBuilder(name, name, key.public_key(), x509.random_serial_number())
        .not_valid_before(now - timedelta(days=1))
        .not_valid_after(now + timedelta(days=1))
        .add_extension(
            x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))]), critical=False
        )
        .sign(key, hashes.SHA256())
    )
    pem, plain = serialization.Encoding.PEM, serialization.NoEncryption()
    certificate_file.write_bytes(certificate.public_bytes(pem))
    key_file.write_bytes(key.private_bytes(pem, serialization.PrivateFormat.PKCS8, plain))


handler = TLS_FTPHandler if "tls" in OPTIONS else FTPHandler
handler.authorizer = DummyAuthorizer()
handler.authorizer.add_user("pos", "s3cret/x", str(FOLDER))
handler.auth_failed_timeout = 0
if "tls" in OPTIONS:
    write_certificate(FOLDER / ".ca.pem", FOLDER / ".key.pem")
    handler.certfile, handler.keyfile = str(FOLDER / ".ca.pem"), str(FOLDER / ".key.pem")
    handler.tls_control_required = handler.tls_data_required = True
if "old" in OPTIONS:
    handler.encoding = "cp1251"
    handler.proto_cmds = {k: v for k, v in handler.proto_cmds.items() if k not in ("MLSD", "OPTS")}

logging.basicConfig(level=logging.WARNING)
server = FTPServer(("127.0.0.1", 0), handler)
print(server.address[1], flush=True)
server.serve_forever()
