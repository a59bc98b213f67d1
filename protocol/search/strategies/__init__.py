"""The strategies beside `full`. Each is the one hook of `run_searches`: it asks for rounds."""
