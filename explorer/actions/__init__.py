"""What the commands do. Each imports its dialog when it runs, so that the start need not."""
