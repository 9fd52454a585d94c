# These override the project's config/config.yaml.
fleet: sqs
form: scattered
