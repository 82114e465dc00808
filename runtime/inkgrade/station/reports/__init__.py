"""Results as tables and as annotated PDFs."""
