"""The real window. Without a display, these run offscreen."""
