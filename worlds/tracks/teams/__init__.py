"""Does a team of agents work as the team that was declared, and what does it gain over one agent?"""
