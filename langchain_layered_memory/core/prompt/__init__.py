"""From a session's layers to a valid prompt within the budget."""
