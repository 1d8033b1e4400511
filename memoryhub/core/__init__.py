"""What every layer shares: errors, limits, ids, secrets, health and the job queue."""
