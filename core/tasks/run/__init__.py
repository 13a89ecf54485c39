"""Runs a shard of a task: it answers, then scores, and stores everything as it arrives."""
