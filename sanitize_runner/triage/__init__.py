"""Records -> findings: group, fold, blame, diagnose, suppress, compare, verdict."""
