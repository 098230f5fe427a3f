"""The jobs of a chips campaign that the other kinds have no use for."""
