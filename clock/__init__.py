"""Virtual time: the loop, random streams, calendars, the timeline and the process clock."""
