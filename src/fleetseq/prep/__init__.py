"""Alignments made ready for variant calling: filter, sort, mark duplicates, recalibrate."""
