"""The HTML report: one file, which shows a folder of runs and needs no network."""
