"""Memory and time: what a job asks for, how a time limit is shared, and how much is left."""
