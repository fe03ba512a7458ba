"""The `head` model."""
