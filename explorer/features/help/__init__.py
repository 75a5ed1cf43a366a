"""The manual, offline and searchable."""
