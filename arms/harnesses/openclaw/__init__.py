"""The unmodified OpenClaw gateway, on the workplace's chat server."""
