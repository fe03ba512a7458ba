"""The owner's key pair. The key signs models and system updates; devices hold only the certificate."""

import tempfile
from pathlib import Path

from platformdirs import user_config_path

from stroke_eit.edge.system.programs import ProgramError, run
from stroke_eit.errors import InputError

KEY, CERTIFICATE = "update-key.pem", "update-certificate.pem"


def default_keys() -> Path:
    return user_config_path("stroke-eit")


def signature_of(file: Path) -> Path:
    return file.with_name(file.name + ".sig")


def make_keys(folder: Path) -> None:
    if (folder / KEY).exists():
        raise InputError(f"{folder / KEY} exists, and devices that trust it would refuse a new key")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    (folder / KEY).touch(0o600)
    run(
        *("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"),
        *("-days", "36500", "-subj", "/CN=stroke-eit updates"),
        *("-keyout", folder / KEY, "-out", folder / CERTIFICATE),
    )


def key_pair(folder: Path) -> tuple[Path, Path]:
    for name in KEY, CERTIFICATE:
        if not (folder / name).is_file():
            raise InputError(f"there is no {folder / name}: make a key pair with  stroke-eit models keygen")
    return folder / KEY, folder / CERTIFICATE


def sign(file: Path, keys: Path) -> Path:
    key, certificate = key_pair(keys)
    run(
        *("openssl", "cms", "-sign", "-binary", "-outform", "DER", "-inkey", key, "-signer", certificate),
        *("-in", file, "-out", signature_of(file)),
    )
    return signature_of(file)


def verify(content: bytes, signature: Path, certificate: Path) -> None:
    """Only `certificate` is trusted, not the system's authorities, and no clock is needed."""
    if not certificate.is_file():
        raise InputError(f"no signer is trusted: there is no {certificate}")
    if not signature.is_file():
        raise InputError(f"it is not signed: there is no {signature.name} beside it")
    with tempfile.NamedTemporaryFile() as copy:
        Path(copy.name).write_bytes(content)
        try:
            run(
                *("openssl", "cms", "-verify", "-binary", "-inform", "DER", "-in", signature),
                *("-content", copy.name, "-out", "/dev/null", "-no_check_time"),
                *("-CAfile", certificate, "-no-CApath", "-no-CAstore"),
            )
        except ProgramError as error:
            raise InputError(
                f"it has changed since signing, or the key of {certificate} did not sign it"
            ) from error
