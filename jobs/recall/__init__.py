"""The embeddings that recall by meaning needs."""
