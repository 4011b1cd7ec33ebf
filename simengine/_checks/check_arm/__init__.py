"""`simengine check-arm`: one short run that tries an adapter, and what it shows."""
