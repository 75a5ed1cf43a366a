"""The teaching lab: lessons, animated on a stage."""
