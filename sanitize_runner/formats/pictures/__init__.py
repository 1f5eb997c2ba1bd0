"""Geometry and captions for the pages' pictures, one file each. Templates turn them into SVG."""

#: In pixels. This fits a phone, so the labels never shrink.
WIDTH = 340
#: The room to leave for a letter of a label: enough for a wide, bold font.
LETTER = 8
