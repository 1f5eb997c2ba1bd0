"""Joins the stages: plans passes, watches logs, applies settings and writes outputs."""
