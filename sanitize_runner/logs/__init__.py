"""Bytes -> lines -> records."""
