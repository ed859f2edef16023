"""Transcripts, workspaces and the folders that hold them."""
