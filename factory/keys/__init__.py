"""The signing key and the encryption keys: where they are kept, and how they are replaced."""
