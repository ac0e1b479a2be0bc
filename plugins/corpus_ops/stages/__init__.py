"""One folder for each stage, with its planning in `stage.py` and its jobs beside it. Finished work is skipped."""
