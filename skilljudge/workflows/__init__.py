"""One module per job, each with its result model."""
