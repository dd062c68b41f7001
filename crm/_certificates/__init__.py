"""Learning a policy together with a guarantee on its reward."""
