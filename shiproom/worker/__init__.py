"""The long-running process: the job engine, the job runner and the periodic tasks."""
