"""Byte streams and file formats."""
