"""What a person took from the assistant's words: read exactly where they are plain, and otherwise by a model."""
