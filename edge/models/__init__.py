"""The bundles that ship in the package."""

DEFAULT_MODEL = "head"
