"""Rows that belong together: find them from arrays, and keep them in one fold.

Groups are one integer for each row, numbered from 0.
"""
