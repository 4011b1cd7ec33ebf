"""The OpenAI-compatible gateway that every model call passes."""
