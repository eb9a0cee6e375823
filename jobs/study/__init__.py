"""A scaling study: its runs, its table and its plots."""
