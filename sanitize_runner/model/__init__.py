"""The data that flows through the stages: records, findings and the report."""
