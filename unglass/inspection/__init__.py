"""What a bundle's graphs will ask of a phone, read from their files."""
