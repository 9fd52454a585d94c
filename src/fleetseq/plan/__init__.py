"""Estimates of time and cost on each backend."""
