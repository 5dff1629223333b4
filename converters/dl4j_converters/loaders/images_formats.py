"""Tells an image's format from its first bytes."""

from __future__ import annotations

import re

# Each is strict enough not to match a table whose first column is called BMI or P1.
_SIGNATURES = {
    "PNG": rb"\x89PNG\r\n\x1a\n",
    "JPEG": rb"\xff\xd8\xff",
    "BMP": rb"BM.{13}\0\0\0",
    "GIF": rb"GIF8[79]a",
    "TIFF": rb"II[*+]\0|MM\0[*+]",
    "PPM": rb"P[1-6f]\s+(#|\d+\s+[\d#])",
    "WEBP": rb"RIFF.{4}WEBP",
    "JPEG 2000": rb"\0\0\0\x0cjP  |\xff\x4f\xff\x51",
    "OpenEXR": rb"v/1\x01",
    "AVIF": rb".{4}ftyp(.{4}){0,8}?avi[fs]",
    "HEIC": rb".{4}ftyp(hei[cmsx]|hev[cmsx]|m[is]f1)",
    "JPEG XL": rb"\0\0\0\x0cJXL |\xff\x0a",
}
UNKNOWN_TO_DATAVEC = ("AVIF", "HEIC", "JPEG XL")
SAVE_AS_PNG = "Export it from a photo viewer as a PNG or JPEG file, since renaming is not enough"


def format_of(head: bytes) -> str | None:
    return next((name for name, start in _SIGNATURES.items() if re.match(start, head, re.S)), None)
