"""Scratch copies of the user's files, in which a patched program is built and run."""
