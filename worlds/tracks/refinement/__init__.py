"""One weekly report, whose rules are given a few at a time, by a harness that restarts in between."""
