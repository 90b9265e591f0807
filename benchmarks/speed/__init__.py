"""How long a claim takes, beside its peer and its floor, at scale and under load."""
