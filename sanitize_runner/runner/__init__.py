"""Builds a program, and supervises one process tree."""
