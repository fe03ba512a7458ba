"""A stored exam as CSV, JSON or a printable report."""
