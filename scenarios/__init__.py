"""Is an agent fit to ship? Scenarios, repeated in the sandbox, and the checks on that stand.

Nothing is imported here: a candidate's process loads this package and must start quickly.
"""
