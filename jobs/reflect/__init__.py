"""The Reflectors: sessions in, evidence out."""
