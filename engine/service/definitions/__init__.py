"""What a node keeps for its services, who approved it, and who runs it."""
