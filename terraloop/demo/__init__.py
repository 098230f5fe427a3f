"""A whole campaign to look at: generated scenes, and simulated colleagues in real Label Studio."""
