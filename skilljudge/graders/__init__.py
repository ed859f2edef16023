"""Graders, one to a file, with the targets and call selection that they share."""
