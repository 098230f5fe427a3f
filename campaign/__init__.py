"""A campaign folder: its settings, its database and the queries on it."""

from campaign import activity  # noqa: F401 - so that the metadata always holds its tables.
