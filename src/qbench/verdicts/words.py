from qbench.verdicts.wording.words import direction_in_words, listing  # noqa: F401  # MOVE-CALLERS
