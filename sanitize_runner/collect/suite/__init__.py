"""Checks a pytest suite test by test.

The user's pytest, the front, runs as it is but hands each test to us. A `Desk` serves it, with a
`Worker` for each tool: a second pytest, under the sanitizer, whose log is read between tests.
"""
