"""Frames, and every way in which they arrive: wire protocols, transports, files and emulators."""
