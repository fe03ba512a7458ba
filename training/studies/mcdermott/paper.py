"""The paper's jobs: each study at each noise level, the channel of largest difference, and the model."""

import os
import re
from functools import partial

from stroke_eit.training.studies.mcdermott import heads
from stroke_eit.training.studies.mcdermott.channel import largest_difference
from stroke_eit.training.studies.mcdermott.model import svm_model
from stroke_eit.training.studies.mcdermott.studies import SIZES, measured, numerical
from stroke_eit.training.studies.mcdermott.tanks import DATA
from stroke_eit.training.studies.paper import Job, Paper

ABOUT = (
    "Heads are simulated ellipsoids of two layers. The overall study trains on {0.overall:,} frames (the "
    "paper has 139,968), and that of unseen heads on {0.unseen:,}. Every model is fitted once. Published "
    "figures are those in the paper's text, some of them approximate. "
)
TANKS = (
    "**The measured tanks are not the paper's head phantom.** They are a few frames of other people's saline "
    "tanks, copied with noise at 50 dB, so their intervals speak of that noise alone. The published figures "
    "beside them are the phantom's."
)
NO_TANKS = (
    f"**The phantom protocol was skipped:** it needs measured tanks, and `{DATA}` is not set (docs/data.md)."
)


class McDermott(Paper):
    name = "mcdermott"
    title = "McDermott et al. (2018): bleeds by SVM"

    def __init__(self, size: str) -> None:
        super().__init__(size)
        self.simulate = partial(heads.simulate)
        has_tanks = bool(os.environ.get(DATA))
        self.about = ABOUT.format(SIZES[size]) + (TANKS if has_tanks else NO_TANKS)
        self.shards = {"paper": 1, **dict(zip(heads.MESHES, SIZES[size].shards, strict=True))}
        self._studies = [*numerical(SIZES[size]), *(measured() if has_tanks else ())]

    def jobs(self) -> dict[str, Job]:
        studies: dict[str, Job] = {
            re.sub(r"\W+", "-", f"{study.name} {snr_db}".lower()): partial(study.run, snr_db)
            for study in self._studies
            for snr_db in study.snr_db
        }
        return studies | {"channel": largest_difference, "svm": partial(svm_model, self.size)}
