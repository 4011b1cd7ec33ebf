"""What goes into a run and what comes out of it, as they are stored: its settings and its results."""
