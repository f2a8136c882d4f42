"""The Mattermost adapter: one bot account and one socket for each agent."""
