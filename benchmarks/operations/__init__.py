"""Bulk work on a deep queue, while another process sends."""
