class Parameter:
    pass
