"""A mailing that someone corrects, narrows or halts while it is going out."""
