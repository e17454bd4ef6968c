"""Open format 1, which the releases 31bdf96 and 9804992 stored. No other code knows of them.

Files are converted as they are read, and stay as they are on disk. So a read-only folder opens,
and a crash cannot leave one half converted.
"""
