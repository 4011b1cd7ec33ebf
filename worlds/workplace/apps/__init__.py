"""Services with state: a calendar, mail, documents, tickets and sheets."""
