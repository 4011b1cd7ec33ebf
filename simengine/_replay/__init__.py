"""What can be done with a stored run: replay, fork, diff and rescore."""
