"""Makes authorities and certificates."""

import ipaddress
from collections.abc import Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import cached_property
from typing import cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

CLOCK_SKEW = timedelta(minutes=5)
SERVER, CLIENT = ExtendedKeyUsageOID.SERVER_AUTH, ExtendedKeyUsageOID.CLIENT_AUTH

_PEM = serialization.Encoding.PEM


@dataclass(frozen=True)
class Identity:
    """A certificate, its key and its authority's certificate, as PEM."""

    certificate: bytes
    key: bytes = field(repr=False)
    authority: bytes = b""

    @property
    def expiry(self) -> float:
        """As a Unix time."""
        return self._parsed.not_valid_after_utc.timestamp()

    @property
    def names(self) -> frozenset[str]:
        try:
            listed = self._parsed.extensions.get_extension_for_class(x509.SubjectAlternativeName).value
        except x509.ExtensionNotFound:
            return frozenset()
        return frozenset(str(name.value) for name in listed)

    def spent(self, now: float) -> float:
        """The share of its life that is over."""
        issued = (self._parsed.not_valid_before_utc + CLOCK_SKEW).timestamp()
        return (now - issued) / max(self.expiry - issued, 1)

    def is_signed_by(self, authority: "Identity") -> bool:
        return self._parsed.issuer == authority._parsed.subject

    @cached_property
    def _parsed(self) -> x509.Certificate:
        return x509.load_pem_x509_certificate(self.certificate)


def issue(names: Sequence[str], lifetime: timedelta) -> Identity:
    """A server's certificate for these host names and addresses, from an authority of its own.

    The authority's key is dropped at once, so nothing that is stored can sign another certificate.
    """
    return sign(new_authority(lifetime), names, lifetime, SERVER)


def new_authority(lifetime: timedelta) -> Identity:
    key = ec.generate_private_key(ec.SECP256R1())
    # Unique, so that a bundle of several authorities leaves no doubt about which one signed.
    name = _name(f"keelhold-{x509.random_serial_number():x}")
    draft = (
        _draft(name, name, key, lifetime)
        .add_extension(x509.BasicConstraints(ca=True, path_length=0), critical=True)
        .add_extension(_usage(signs_certificates=True), critical=True)
    )
    return Identity(draft.sign(key, hashes.SHA256()).public_bytes(_PEM), _pem_of(key))


def sign(authority: Identity, names: Sequence[str], lifetime: timedelta, *purposes: x509.ObjectIdentifier) -> Identity:
    signer = cast(ec.EllipticCurvePrivateKey, serialization.load_pem_private_key(authority.key, None))
    key, issuer = ec.generate_private_key(ec.SECP256R1()), x509.load_pem_x509_certificate(authority.certificate).subject
    draft = (
        _draft(_name("keelhold"), issuer, key, lifetime)
        .add_extension(x509.BasicConstraints(ca=False, path_length=None), critical=True)
        .add_extension(_usage(signs_certificates=False), critical=True)
        .add_extension(x509.ExtendedKeyUsage(purposes), critical=False)
        .add_extension(x509.SubjectAlternativeName([_general_name(name) for name in names]), critical=False)
        .add_extension(x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.public_key()), critical=False)
    )
    return Identity(draft.sign(signer, hashes.SHA256()).public_bytes(_PEM), _pem_of(key), authority.certificate)


def as_listed(name: str) -> str:
    """A name or an address, as `Identity.names` would give it."""
    return str(_general_name(name).value)


def new_key() -> bytes:
    return _pem_of(ec.generate_private_key(ec.SECP256R1()))


def _pem_of(key: ec.EllipticCurvePrivateKey) -> bytes:
    # Not PKCS 8, in which Kubernetes cannot find a public key.
    return key.private_bytes(_PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())


def _draft(
    subject: x509.Name, issuer: x509.Name, key: ec.EllipticCurvePrivateKey, lifetime: timedelta
) -> x509.CertificateBuilder:
    now = datetime.now(UTC)
    builder = x509.CertificateBuilder(issuer, subject, key.public_key(), x509.random_serial_number())
    builder = builder.not_valid_before(now - CLOCK_SKEW).not_valid_after(now + lifetime)
    return builder.add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)


def _name(common_name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, common_name)])


def _general_name(name: str) -> x509.GeneralName:
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)


def _usage(*, signs_certificates: bool) -> x509.KeyUsage:
    unused = ("content_commitment", "key_encipherment", "data_encipherment", "key_agreement", "crl_sign")
    flags = dict.fromkeys((*unused, "encipher_only", "decipher_only"), False)
    return x509.KeyUsage(digital_signature=True, key_cert_sign=signs_certificates, **flags)
