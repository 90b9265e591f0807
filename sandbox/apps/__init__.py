"""What an agent can change. Each app holds its tools, and the faults that bend them."""
