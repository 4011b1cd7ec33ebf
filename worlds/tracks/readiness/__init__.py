"""Whether a model, in a given harness, picks skills, follows them and chains them."""
