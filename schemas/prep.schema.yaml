$schema: https://json-schema.org/draft/2020-12/schema
description: The preparation of DNA alignments; indent samples and the other keys under it.
type: object
additionalProperties: false
properties:
  samples:
    description: The sheet of DNA samples, with a row for each file or lane.
    type: string
    x-file: true
  reference:
    description: The genome's FASTA file, which FASTQ input, CRAM input and recalibration need.
    type: string
    x-file: true
  bwa_index:
    description: The prefix of an existing bwa index. Unset, one is built from the reference.
    type: string
  known_sites:
    description: VCF or BED files of known variants, for recalibration.
    type: array
    items: {type: string, x-file: true}
    default: []
  target_regions:
    description: A BED file of the regions to recalibrate and keep; other reads are dropped.
    type: string
    x-file: true
  sorting_order:
    description: The order of the output.
    enum: [keep, queryname, coordinate]
    default: coordinate
  mark_duplicates:
    description: Whether to mark duplicates; true or false.
    type: boolean
    default: true
  recalibrate:
    description: Whether to recalibrate; true or false. Unset, it follows known_sites.
    type: boolean
  scatter:
    description: Groups of contigs to work on side by side; 1 is the single, fused job.
    type: integer
    minimum: 1
    maximum: 500
    default: 1
  filter_plugins:
    description: Filters of your own, each as FILE.py:FUNCTION.
    type: array
    items: {type: string}
    default: []
  stream_plugins:
    description: Steps of your own over the marked, sorted reads, each as FILE.py:FUNCTION.
    type: array
    items: {type: string}
    default: []
  options:
    description: Further options of `fleetseq prep` without their dashes; true turns a switch on.
    type: object
    default: {}
