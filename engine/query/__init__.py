"""Asking about messages: selectors, words, and the fields to sort and filter by."""
