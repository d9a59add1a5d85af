"""Works out which pictures a story needs, and each one's cast, words and input pictures."""
