"""What each front end's bytes mean. Nothing here opens a port: bytes go in, and messages come out."""
