"""The health of a stream: incidents for each source, and the verdict that follows from them."""
