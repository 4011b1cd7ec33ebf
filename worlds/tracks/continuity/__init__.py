"""A follow-up that should reuse what the first request set up."""
