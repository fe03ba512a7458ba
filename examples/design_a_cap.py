"""Before building a cap of 16 electrodes, ask whether it would see smaller bleeds than the belt does."""

import stroke_eit

NAMES = "Fp1 F7 T7 P7 O1 O2 P8 T8 F8 Fp2 F3 C3 P3 P4 C4 F4"
profile = stroke_eit.Profile(
    positions=tuple(NAMES.split()), skip=6
)  # each drives against the seventh after it

# Twenty heads are quick, and enough for the figures against a baseline. Those for one scan need the default.
belt, cap = stroke_eit.design("head", profile, snr_db=50, heads=20)

print("The smallest bleed that an ideal observer sees against a baseline, in mL")
print("   Depth   Belt    Cap")
for row in zip(cap.depths_mm, belt.smallest_ml["change"], cap.smallest_ml["change"], strict=True):
    print("{:5} mm {:6.1f} {:6.1f}".format(*row))
