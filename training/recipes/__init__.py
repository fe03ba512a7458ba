"""What each shipped model is trained on, and with which network."""
