"""What the verbs share: options, output and questions."""
