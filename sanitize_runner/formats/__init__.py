"""One file a format. Each `render` is a pure function of the report."""
