"""Cases, suites and their file formats."""
