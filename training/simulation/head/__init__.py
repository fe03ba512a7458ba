"""Simulated 3D heads: populations, lesions, electrodes and devices, in millimetres, S/m and ohms."""
