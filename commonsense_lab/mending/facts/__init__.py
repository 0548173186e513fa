"""Teach facts as contrasts (after Ma et al. 2021): each true sentence in a group with false ones."""
