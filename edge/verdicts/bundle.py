"""A bundle is a zip of data: a manifest, samples, and each mode's network as ONNX, and often TFLite."""

import io
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import msgspec

from stroke_eit.edge.home import home
from stroke_eit.edge.models import DEFAULT_MODEL
from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.archive import MANIFEST, MAX_BYTES, open_archive, write_archive
from stroke_eit.edge.verdicts.manifest import FORMAT, Manifest
from stroke_eit.edge.verdicts.runtimes import Network, file_kind, open_network
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.errors import InputError

SHIPPED = Path(__file__).parents[1] / "models"
SUFFIX = ".bundle"
SAMPLES = "samples.json"


@dataclass(frozen=True, eq=False)
class Bundle:
    manifest: Manifest
    files: dict[str, bytes]
    """The networks and any further tables, by file name, such as `single.onnx`."""
    samples: list[Sample]

    @cached_property
    def _stored(self) -> dict[str, bytes]:
        files = {**self.files, SAMPLES: msgspec.json.encode(self.samples)}
        checksums = {name: sha256(content).hexdigest() for name, content in files.items()}
        manifest = msgspec.json.encode(msgspec.structs.replace(self.manifest, checksums=checksums))
        return {MANIFEST: msgspec.json.format(manifest), **files}

    @property
    def digest(self) -> str:
        """Tells this bundle from any other: its manifest holds the checksums of the rest."""
        return sha256(self._stored[MANIFEST]).hexdigest()

    def network(self, mode: Mode, runtime: str = "onnxruntime") -> Network:
        if (name := f"{mode}.{file_kind(runtime)}") not in self.files:
            raise InputError(
                f"the {self.manifest.name} model holds its network as ONNX alone, which {runtime} cannot "
                "run: use the runtime onnxruntime"
            )
        return open_network(runtime, self.files[name])

    def save(self, path: Path) -> None:
        write_archive(path, self._stored)


def find_bundle(model: str | Path) -> Path:
    """A name means an installed model or else a shipped one. Anything else is a path."""
    known = {path.stem: path for folder in (SHIPPED, home() / "models") for path in folder.glob("*" + SUFFIX)}
    if isinstance(model, str) and model.lower() in known:
        return known[model.lower()]
    if not Path(model).is_file():
        raise InputError(
            f"there is no model {str(model)!r}: give a bundle's path, or one of {', '.join(sorted(known))}"
        )
    return Path(model)


def load_bundle(model: str | Path = DEFAULT_MODEL) -> Bundle:
    path = find_bundle(model)
    try:
        with path.open("rb") as file:
            return parse_bundle(file.read(MAX_BYTES + 1))
    except (InputError, OSError) as error:
        raise InputError(f"{path}: {getattr(error, 'strerror', error)}") from error


def parse_bundle(content: bytes) -> Bundle:
    with open_archive(io.BytesIO(content), "bundle", FORMAT) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
        manifest = msgspec.json.decode(files[MANIFEST], type=Manifest)
        networks = [f"{mode}.onnx" for mode in manifest.modes]
        names = list(dict.fromkeys([*networks, *manifest.checksums, SAMPLES]))
        for name in names:
            if sha256(files[name]).hexdigest() != manifest.checksums[name]:
                raise InputError(f"{name} does not match its checksum")
        samples = msgspec.json.decode(files[SAMPLES], type=list[Sample])
    bundle = Bundle(manifest, {name: files[name] for name in names if name != SAMPLES}, samples)
    # Encoded afresh, a later version's manifest could differ, and exams would not know their own model.
    vars(bundle)["_stored"] = {name: files[name] for name in [MANIFEST, *names]}
    return bundle
