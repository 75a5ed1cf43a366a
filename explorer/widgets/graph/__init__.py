"""Boxes and arrows: what is drawn, where it goes, how it looks, and the widget that shows it."""
