"""The worker: run or resume one thread's graph, and deliver what it yields."""
