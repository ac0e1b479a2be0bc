"""One module per stage. Each plans jobs, maps them through the engine and commits; finished work is skipped."""
