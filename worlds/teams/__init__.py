"""The base of scenarios in which a team of agents works on a task, with its team files and its grading."""
