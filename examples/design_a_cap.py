"""Compare a cap of your own with the belt, and take the injections that are proposed for it."""

import stroke_eit

NAMES = "Fp1 F7 T7 P7 O1 O2 P8 T8 F8 Fp2 F3 C3 P3 P4 C4 F4"
cap = stroke_eit.Profile(positions=tuple(NAMES.split()), skip=6)  # drive each against the seventh after it

# Twenty heads are quick, and enough for the figures against a baseline. Those for one scan need the default.
belt, mine = stroke_eit.design("head", cap, snr_db=50, heads=20)

print("The smallest bleed seen against a baseline, in mL")
print(f"{'Depth':>8} {'Belt':>6} {'My cap':>8} {'As proposed':>13}")
columns = belt.smallest_ml["change"], mine.smallest_ml["change"], mine.proposal.smallest_ml
for depth, *volumes in zip(mine.depths_mm, *columns, strict=True):
    print("{:5} mm {:6.1f} {:8.1f} {:13.1f}".format(depth, *volumes))

print("For the profile, in place of skip:")
print(f"injections = {[list(pair) for pair in mine.proposal.injections]}")
