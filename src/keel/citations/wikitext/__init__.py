"""Reading wikitext: where its tags and footnotes are, and what its sentences say."""
