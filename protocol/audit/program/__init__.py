"""Run a foreign program as it would run alone, with probes compiled into its own code."""
