"""`@task` and its variants. Each is imported on first use, through `sdk.extensions.providers`."""
