"""What the models share: the base class, Adam, learning-rate schedules, and greedy selection."""
