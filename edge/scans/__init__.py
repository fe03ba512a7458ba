"""From frames to scans: the usable channels, and the check of their quality."""
