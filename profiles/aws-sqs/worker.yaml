# For a node of 8 cores: fleetseq worker --config worker.yaml
tasks:
  align: {min: 1, max: 4, time_limit: 2h}
  merge: {min: 1, max: 2, time_limit: 1h}
  prep: {min: 0, max: 1, time_limit: 8h}
  default: 1
# scratch: /scratch/fleetseq
# graylog: graylog.example.org:12201
