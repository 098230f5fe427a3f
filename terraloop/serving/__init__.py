"""The running product: the backend, the workers and the embedded Label Studio."""
