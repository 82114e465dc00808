"""Fine-tunes a bundle's recognizer on a user's own images and labels."""
