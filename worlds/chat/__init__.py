"""The workplace chat, and the Mattermost-compatible server in front of it."""
