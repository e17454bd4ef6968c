"""Studies in S3 object storage. All code but this works on a local copy, the mirror."""
