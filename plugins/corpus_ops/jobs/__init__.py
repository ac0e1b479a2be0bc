"""What workers do. Planners import these modules too, so Numba is imported only inside a job."""
