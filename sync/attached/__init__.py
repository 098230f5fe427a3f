"""Serving a project that a team already has. Each such project is a campaign of its own."""
