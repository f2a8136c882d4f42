"""An advisor is an agent that a team adds in its template. It reads and answers, and decides nothing."""
