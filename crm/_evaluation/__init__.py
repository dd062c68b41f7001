"""From a log and a fixed policy to estimates, bounds and a report."""
