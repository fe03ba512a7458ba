"""The `disc` model."""
