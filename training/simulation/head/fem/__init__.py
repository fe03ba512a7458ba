"""The 3D complete electrode model: a plain solver, and one that is cheap for many samples."""
