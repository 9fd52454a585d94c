"""Three plug-ins for `fleetseq prep`, one of each kind.

fleetseq prep in.bam out.bam --filter-plugin plugins.py:few_clipped_bases
fleetseq prep in.bam out.bam --filter-plugin plugins.py:no_mitochondria
fleetseq prep in.bam out.bam --stream-plugin plugins.py:usual_insert_sizes
"""

from collections.abc import Iterable, Iterator

import numpy as np

from fleetseq.prep.plugins import (
    BatchFilter,
    Header,
    Read,
    ReadFilter,
    Reads,
    StreamStep,
    batch_filter,
)


def few_clipped_bases(header: Header) -> ReadFilter:
    """Drop reads that are mostly soft-clipped, and note the clipped bases of the others."""

    def keep(read: Read) -> bool:
        clipped = sum(length for length, operation in read.cigar if operation == "S")
        read.set_tag("XC", clipped)
        return 2 * clipped <= read.length

    return keep


def no_mitochondria(header: Header) -> BatchFilter:
    """Drop the reads on the mitochondrial genome, thousands at a time."""
    unwanted = [index for index, name in enumerate(header.names) if name in ("chrM", "MT")]
    return batch_filter(lambda reads: ~np.isin(reads.contig_index, unwanted))


def usual_insert_sizes(header: Header) -> StreamStep:
    """Drop the longest hundredth of the inserts. That takes two passes over all the reads."""
    longest = 100_000

    def sizes(reads: Reads) -> np.ndarray:
        return np.minimum(np.abs(reads.template_length), longest)

    def step(stream: Iterable[Reads]) -> Iterator[Reads]:
        counts = np.zeros(longest + 1, np.int64)
        for reads in stream:
            counts += np.bincount(sizes(reads), minlength=longest + 1)
        limit = np.searchsorted(np.cumsum(counts), 0.99 * counts.sum())
        for reads in stream:
            yield reads.select(sizes(reads) <= limit)

    return step
