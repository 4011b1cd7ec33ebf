"""The sandbox's `crontab` command, and the cron that fires its entries."""
