"""A study: its settings, its plan of jobs, and what each job does."""
