usage:
  mandatory-flags:
    desc: >-
      The rules call the fleetseq command. Install the package beside Snakemake first, with
      `pip install .` in a clone of this repository.
  software-stack-deployment:
    conda: true
    apptainer: false
    apptainer+conda: false
  report: true
