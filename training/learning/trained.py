"""A trained model on disk: what training writes and export reads."""

from dataclasses import dataclass
from pathlib import Path

import msgspec
import numpy as np
import torch

from stroke_eit.edge.scans.modes import Mode
from stroke_eit.edge.verdicts.manifest import Manifest
from stroke_eit.edge.verdicts.samples import Sample
from stroke_eit.errors import InputError
from stroke_eit.training.learning.examples import Examples
from stroke_eit.training.learning.network import Network
from stroke_eit.training.learning.recipe import find_recipe


@dataclass(frozen=True, eq=False)
class Trained:
    manifest: Manifest
    networks: dict[Mode, Network]
    held_out: dict[Mode, Examples]
    """Rows on which export compares the runtimes with torch."""
    candidates: list[Sample]

    def save(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        # The manifest goes first and comes last, so an interrupted save is never taken for a model.
        (folder / "manifest.json").unlink(missing_ok=True)
        for mode, network in self.networks.items():
            np.savez(folder / f"{mode}-weights.npz", **network.state_dict())
            np.savez(folder / f"{mode}-held-out.npz", **self.held_out[mode].columns())
        (folder / "candidates.json").write_bytes(msgspec.json.encode(self.candidates))
        (folder / "manifest.json").write_bytes(msgspec.json.encode(self.manifest))

    @classmethod
    def load(cls, folder: Path) -> "Trained":
        try:
            manifest = msgspec.json.decode((folder / "manifest.json").read_bytes(), type=Manifest)
        except (OSError, msgspec.DecodeError) as error:
            raise InputError(f"there is no trained model in {folder}: train it first") from error
        networks = untrained_networks(manifest)
        for mode, network in networks.items():
            weights = np.load(folder / f"{mode}-weights.npz")
            network.eval().load_state_dict({name: torch.from_numpy(weights[name]) for name in weights})
        held_out = {mode: Examples(**np.load(folder / f"{mode}-held-out.npz")) for mode in networks}
        candidates = msgspec.json.decode((folder / "candidates.json").read_bytes(), type=list[Sample])
        return cls(manifest, networks, held_out, candidates)


def untrained_networks(manifest: Manifest) -> dict[Mode, Network]:
    recipe = find_recipe(manifest.origin.recipe)(manifest.origin.size)
    return {mode: recipe.network(manifest.features, mode) for mode in manifest.modes}
