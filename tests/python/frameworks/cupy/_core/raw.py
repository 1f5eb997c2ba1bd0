def _get_raw_module(code, path, options, backend):
    return code, options
