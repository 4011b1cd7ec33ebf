"""The unmodified `opencode serve`, with the workplace's chat relayed to it."""
