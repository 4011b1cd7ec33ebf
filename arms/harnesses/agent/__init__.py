"""`agent`: a small tool-calling assistant, in process. The baseline, and the example to learn from."""
