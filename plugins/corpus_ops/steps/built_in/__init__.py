"""One module for each built-in step, named as `use` names it. Each has a `STEP`, and is listed nowhere else."""
