"""The web console: pages for the admin, and one for each annotator."""
