"""Carries out tombstones."""
