# Unit tests of reading from several drives.
