"""From multiplexed UMI reads to a gene-by-well matrix."""
