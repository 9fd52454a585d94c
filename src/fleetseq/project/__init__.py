"""A project: its config and sample sheet, and the workflow that runs on them."""
