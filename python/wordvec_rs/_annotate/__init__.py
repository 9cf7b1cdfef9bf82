"""Scoring shards of records, and keeping the rows that pass."""
