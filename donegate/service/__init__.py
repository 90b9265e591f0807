"""The HTTP service: the engine behind tokens, with its background upkeep."""
