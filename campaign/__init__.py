"""A campaign folder: its settings, its database and the queries on it."""
