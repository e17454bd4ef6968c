"""The records that jobs write, and how a finished study is read."""
