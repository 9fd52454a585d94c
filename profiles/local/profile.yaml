# Every job runs on this machine. Lower cores to leave some of it free.
cores: all
scheduler: greedy
rerun-incomplete: true
quiet: [reason, host]
show-failed-logs: true
