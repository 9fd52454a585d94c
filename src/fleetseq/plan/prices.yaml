# On-demand list prices in US dollars for us-east-1, before tax and free tiers. The prices of a
# GB-second, the two c5 instances and m4.large on EMR match third-party pages. The rest are recalled,
# and none has been checked against AWS's price list or a bill.
# To override any of them, put just those keys in a file and pass it as `fleetseq plan --prices`,
# or name it in $FLEETSEQ_PRICES.
format: fleetseq-prices
version: 1
date: 2026-12-25

gb_second:
  x86: 0.0000166667
  arm: 0.0000133334
requests:
  lambda: 0.0000002
  s3.put: 0.000005
  s3.get: 0.0000004
  sqs: 0.0000004
transfer_out_per_gb: 0.09

# Time is billed in steps, from a least amount.
billing_seconds:
  function_step: 0.001
  instance_step: 1
  instance_least: 60

# emr_per_hour is what EMR adds to the instance's own price.
instances:
  c5.2xlarge: {vcpus: 8, dollars_per_hour: 0.34, emr_per_hour: 0.085}
  c5.4xlarge: {vcpus: 16, dollars_per_hour: 0.68, emr_per_hour: 0.17}
  c6i.2xlarge: {vcpus: 8, dollars_per_hour: 0.34, emr_per_hour: 0.085}
  c6i.4xlarge: {vcpus: 16, dollars_per_hour: 0.68, emr_per_hour: 0.17}
  c6i.8xlarge: {vcpus: 32, dollars_per_hour: 1.36, emr_per_hour: 0.34}
  m4.large: {vcpus: 2, dollars_per_hour: 0.10, emr_per_hour: 0.03}
  m5.large: {vcpus: 2, dollars_per_hour: 0.096, emr_per_hour: 0.024}
  m5.2xlarge: {vcpus: 8, dollars_per_hour: 0.384, emr_per_hour: 0.096}
  m5.12xlarge: {vcpus: 48, dollars_per_hour: 2.304, emr_per_hour: 0.27}
  m5.24xlarge: {vcpus: 96, dollars_per_hour: 4.608, emr_per_hour: 0.27}
  m6i.xlarge: {vcpus: 4, dollars_per_hour: 0.192, emr_per_hour: 0.048}
  m6i.2xlarge: {vcpus: 8, dollars_per_hour: 0.384, emr_per_hour: 0.096}
  m6i.4xlarge: {vcpus: 16, dollars_per_hour: 0.768, emr_per_hour: 0.192}
  r4.xlarge: {vcpus: 4, dollars_per_hour: 0.266, emr_per_hour: 0.067}
