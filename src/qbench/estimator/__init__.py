"""What the models share: the base class, learning-rate schedules, and greedy selection."""
