"""The one way to change a story file: its data, a merge of two edits, and writing it back."""
