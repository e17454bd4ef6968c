"""Quinlan's C4.5, release 8. No step recurses, so a tree may be of any depth."""
