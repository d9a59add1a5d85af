"""The web page. `desk`, `draft`, `manuscript`, `jobs` and `work` know nothing of Gradio."""
