"""A run as files to hand on: one self-contained page, Markdown and JUnit."""
