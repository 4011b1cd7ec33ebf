"""A live model: any provider that speaks OpenAI's Chat Completions."""
