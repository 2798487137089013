"""The Hoeffding adaptive trees that vote beside the knowledge base."""
