"""Facts from eight days of talk, some of which were replaced, asked for before and after a restart."""
