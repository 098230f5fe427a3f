"""`terraloop aggregate`: merges answers that are held in files, with no campaign."""
