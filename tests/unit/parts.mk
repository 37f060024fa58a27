# Unit tests of verifying in parts.
