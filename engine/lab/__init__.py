"""The lab's engine: reads lessons, plays them on scratch nodes, and says what to draw."""
