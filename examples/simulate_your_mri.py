"""Put the cap on a segmented MRI, add a bleed, and find it again.

    python examples/simulate_your_mri.py subject.nii.gz

The labels are 1 scalp, 2 skull, 3 CSF, 4 grey and 5 white matter. Without a file, nested ellipsoids stand in.
"""

import sys

import numpy as np

import stroke_eit

BLEED_MM = (30, 20, 10)  # from the brain's centre: right, front and up


def ellipsoids(voxel_mm=2):
    x, y, z = np.ogrid[-80:80:voxel_mm, -100:100:voxel_mm, -80:80:voxel_mm]
    labels = sum(
        (x / (76 - depth)) ** 2 + (y / (95 - depth)) ** 2 + (z / (72 - depth)) ** 2 < 1
        for depth in (0, 6, 12, 15, 25)
    )
    return stroke_eit.Head.from_labels(labels, np.diag([voxel_mm] * 3 + [1]))


head = stroke_eit.Head.load(sys.argv[1]) if sys.argv[1:] else ellipsoids()
# A belt would find its side and depth too, but cannot tell above itself from below.
before = stroke_eit.simulate(model="cap", head=head, seed=1)
after = stroke_eit.simulate(model="cap", head=head, seed=2, bleed=(30, BLEED_MM))

picture = stroke_eit.reconstruct(after, reference=before, model="cap")
miss_mm = np.linalg.norm(picture.peak_mm - BLEED_MM)
print(
    f"Conductivity changed most at {picture.peak_mm} mm, which is {miss_mm:.0f} mm from the bleed's centre."
)
