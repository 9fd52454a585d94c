channels:
  - conda-forge
  - bioconda
dependencies:
  - bwa =0.7.17
