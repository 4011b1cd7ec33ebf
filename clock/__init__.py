"""Virtual time: the loop, calendars and the process clock."""
