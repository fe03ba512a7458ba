"""The `head` model: 3D heads under a belt of electrodes, and the networks that learn from them."""
