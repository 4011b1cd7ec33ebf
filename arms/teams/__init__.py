"""The agent's turn loop, organised as a team whose roles are enforced."""
