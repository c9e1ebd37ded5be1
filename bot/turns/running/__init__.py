"""Running a thread's graph: what it is given, what it costs, and the cards that it raises."""
