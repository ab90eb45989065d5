"""Each world as text and as arrays, and the reading of replies."""
