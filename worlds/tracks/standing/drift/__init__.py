"""An hourly report, and what happens to it when its source or its form changes."""
