"""The JSON API. The pages make their changes through it too."""
