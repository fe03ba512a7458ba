"""Tell a brain bleed from ischemia with electrical impedance tomography. Research use only."""
