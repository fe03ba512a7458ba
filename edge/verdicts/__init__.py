"""From checked scans to a verdict: the bundle, its runtimes and the decision rule."""
