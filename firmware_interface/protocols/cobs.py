"""Consistent Overhead Byte Stuffing: a block is its own size, then up to 254 bytes that are not zero.

The `cobs` package has no compiled wheel for ARM, where it visits every byte in Python. This visits blocks.
"""

FULL = 255
"""The size of a block that ends because it is full, and not at a zero."""


def encode(content: bytes) -> bytes:
    blocks = []
    for run in content.split(b"\0"):
        for start in range(0, len(run) + 1, FULL - 1):
            block = run[start : start + FULL - 1]
            blocks += [bytes([len(block) + 1]), block]
    return b"".join(blocks)


def decode(encoded: bytes) -> bytes:
    """`encoded` must hold no zero. Gives nothing if its last block is cut short."""
    data, size = bytearray(encoded), len(encoded)
    parts, start, at = [], 1, 0
    while at < size:
        data[at] = 0
        step = encoded[at]
        at += step
        if step == FULL:
            parts.append(data[start:at])
            start = at + 1
    parts.append(data[start:])
    return b"".join(parts) if at == size else b""
