"""A module for each section of the console, with its routes in `pages`."""
