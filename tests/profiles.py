"""Small ICC profiles, written from their numbers."""

from itertools import product
from struct import pack

D50 = (0.9642, 1.0, 0.8249)


def _fixed(*numbers):
    return b"".join(pack(">i", round(number * 65536)) for number in numbers)


def _profile(kind, space, connection, tags):
    table, data, start = pack(">I", len(tags)), b"", 132 + 12 * len(tags)
    for name, value in tags.items():
        table += name.encode() + pack(">II", start + len(data), len(value))
        data += value + bytes(-len(value) % 4)
    header = pack(
        ">I4xI12s12x4s28x", start + len(data), 0x02100000, kind + space + connection, b"acsp"
    )
    return (header + _fixed(*D50)).ljust(128, b"\0") + table + data


_SRGB_CURVE = (
    b"para" + pack(">4xH2x", 3) + _fixed(2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
)
_P3 = {"r": (0.5151, 0.2412, -0.0011), "g": (0.292, 0.6922, 0.0419), "b": (0.1571, 0.0666, 0.7841)}
DISPLAY_P3 = _profile(
    b"mntr",
    b"RGB ",
    b"XYZ ",
    {f"{name}XYZ": b"XYZ \0\0\0\0" + _fixed(*xyz) for name, xyz in _P3.items()}
    | {f"{name}TRC": _SRGB_CURVE for name in _P3},
)
LINEAR_GREY = _profile(b"mntr", b"GRAY", b"XYZ ", {"kTRC": b"curv" + bytes(8)})

# A press on which cyan prints as a grey of lightness 50, and the other inks print black.
_lightness = (0 if m or y or k else 128 if c else 255 for c, m, y, k in product((0, 1), repeat=4))
_TABLE = b"mft1" + pack(">4x3Bx", 4, 3, 2) + _fixed(1, 0, 0, 0, 1, 0, 0, 0, 1)
_TABLE += bytes(range(256)) * 4 + b"".join(bytes([n, 128, 128]) for n in _lightness)
GREY_CYAN = _profile(b"prtr", b"CMYK", b"Lab ", {"A2B0": _TABLE + bytes(range(256)) * 3})
