"""Pictures for the admin: of one tile, and of whole scenes at any zoom."""
