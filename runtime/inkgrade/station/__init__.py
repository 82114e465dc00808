"""The scanner station: store, intake, web app and reports."""
