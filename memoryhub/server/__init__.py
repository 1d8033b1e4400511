"""The processes: start-up, the web server, background jobs, probes and commands."""
