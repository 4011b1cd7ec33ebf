"""The scripted model: a scenario's plan, spoken in a harness's own tool calls."""
