"""The ways to mend a model: Da and Kasai's selected text, and the knowledge graphs that a model reads."""
