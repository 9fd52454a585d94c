# These override the project's config/config.yaml.
fleet: lambda
form: scattered
prep_on_submitter: true
