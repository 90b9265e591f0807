"""A small shop, for the example to change."""
