"""Users, their rights, and signatures."""
