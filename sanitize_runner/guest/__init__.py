"""What runs inside the program's own interpreter, where it is named `_sanitize_runner`.

That may be another environment, and any Python from 3.8 on. So this package imports nothing but
the standard library and, in its plugins, pytest.
"""
