"""From a config to tasks and their keys."""
