"""The layout of a job."""
