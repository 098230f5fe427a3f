"""Questions, their Label Studio XML, and Label Studio results to arrays and back."""
