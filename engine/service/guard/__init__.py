"""A node as one user may use it. `Logins.admit` hands it out."""
