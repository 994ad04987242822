"""What is kept: database rows, files on disk and the job queue."""
