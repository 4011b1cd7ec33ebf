"""Rules that are taught once, corrected, and must hold for weeks."""
