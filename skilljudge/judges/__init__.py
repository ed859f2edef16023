"""Asking a model about one criterion: prompt, votes, cache, cost and backends."""
