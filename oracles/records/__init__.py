"""What the oracles over structured data share: JSONPath, and records that are new or changed."""
