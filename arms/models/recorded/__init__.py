"""A model that answers from the recording of an earlier run."""
