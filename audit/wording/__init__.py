"""What an answer or a task says, in English or Russian. Only patterns: no model."""
