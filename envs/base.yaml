# For rules that call only fleetseq, which comes from your own installation, and cp.
channels:
  - conda-forge
dependencies:
  - coreutils =9.11
