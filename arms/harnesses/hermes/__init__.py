"""The unmodified hermes-agent gateway, on the workplace's chat server."""
