"""What every package shares: errors, events, the timeline, random streams and the cache. It imports none of them."""
