"""For each set of known scores: whether a study may be compared with it, and those scores."""
