"""The `page` oracle and the `web` target."""
