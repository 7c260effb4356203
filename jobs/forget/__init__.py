"""`forget`: what is left of bullets and blocks once some of their sources are gone."""
