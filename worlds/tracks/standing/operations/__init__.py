"""Time and operations: one small job, and what the calendar, the machine and the office do to it."""
